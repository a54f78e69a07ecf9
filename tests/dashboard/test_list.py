"""The task list, and the dashboard around it."""

import asyncio

import pytest

from sessions.client import Client
from tests.support.dashboard import dashboard
from tests.support.project import Project
from tests.support.scripts import Turn, ask, finish, write

HOSTILE = "[/x] list[int] \x1b[2J\x00 漢字"


async def test_the_selection_stays_with_its_task_and_the_bell_rings(project, monkeypatch):
    first = project.done(write("a"), finish(), ask("And now?"))
    second = project.done(write("b"), finish())
    async with dashboard(project) as user:
        rung = []
        monkeypatch.setattr(user.app, "bell", lambda: rung.append(True))
        await user.press("j")
        project.client.continue_(first.id, "More")
        await user.sees("NEEDS YOU 1", "1 needs you")
        assert (user.selected, rung) == (second.id, [True])
        await user.press("full_stop")
        assert user.selected == first.id


async def test_tasks_are_renamed_and_filtered(project):
    first, second = (project.done(write(name), finish(), check="true") for name in "ab")
    async with dashboard(project) as user:
        await user.press("j", "r")
        await user.sees("Rename the task")
        await user.press("ctrl+u", *"Zebra", "enter")
        await user.sees("✓ Zebra")
        await user.press("k", "slash", *"zeb")
        await user.no_longer_sees(f"✓ {first.title}")
        await user.sees("╭─ Zebra")
        assert user.selected == second.id
        await user.press("enter", "escape")
        await user.sees(f"✓ {first.title}")


async def test_other_repositories_are_one_key_away(lone):
    (folder := lone.folder / "elsewhere").mkdir()
    far = Project(folder, lone.home, lone.model).done(finish())
    async with dashboard(lone) as user:
        await user.sees("No tasks yet")
        await user.press("asterisk")
        await user.sees("all repositories", far.title)


async def test_outside_a_repository_it_shows_them_all(lone):
    task = lone.done(finish())

    class Nowhere:
        client = Client(lone.folder / "user", lone.env)

    async with dashboard(Nowhere) as user:
        await user.sees("all repositories", task.title)


async def test_it_reconnects_when_the_supervisor_dies(lone):
    task = lone.rest(lone.start(lone.model.script(ask(), Turn("Back again", finish().calls))), "needs_input")
    async with dashboard(lone) as user:
        await user.sees("❯ Work on")
        lone.kill_supervisor()
        lone.client.continue_(task.id, "Yes")
        await user.sees("Back again", "nothing to land")
        assert user.screen.count("❯ Work on") == 1


async def test_a_supervisor_that_cannot_start_is_reported_once_and_waited_for(lone):
    lone.client.home.state.mkdir()
    lone.client.home.database.write_text("This is no database.")
    async with dashboard(lone, loads=False) as user:
        await user.until(lambda: not any(worker.name == "_settle_in" for worker in user.app.workers))
        await user.is_told("is damaged")
        await user.pilot.pause()
        assert len(user.app._notifications) == 1
        assert "all repositories" not in user.screen

        lone.client.home.database.unlink()
        await user.sees("repo · main", "No tasks yet")


async def test_a_toast_keeps_a_last_word_that_only_just_wraps(project):
    async with dashboard(project, (80, 24), shows_toasts=True) as user:
        for length in range(34, 40):
            user.app.clear_notifications()
            user.app.notify(f"{'x' * (length - 6)} end{length}", timeout=3600)
            await user.sees(f"end{length}")


async def test_keys_are_remapped_and_the_theme_is_saved(project):
    project.configure('[dashboard.keys]\nnew = "N"\nmrege = "y"\ndisk = "u"\n')
    async with dashboard(project) as user:
        await user.sees("N New")
        await user.is_told("mrege")
        await user.press("T")
        await user.until(lambda: project.client.settings().theme == "agent-view-light")
        await user.press("n")
        assert user.app.screen is user.app.main
        await user.press("u")
        await user.until(lambda: type(user.app.screen).__name__ == "DiskDialog")
        await user.press("escape", "question_mark")
        await user.sees("EVERY DAY", "u Disk")
        assert "Undo" not in user.screen
        await user.press("escape", "N")
        await user.sees("New task")
    async with dashboard(project) as user:
        await user.until(lambda: user.app.theme == "agent-view-light")


async def test_the_palette_offers_what_the_task_can_do(project):
    task = project.done(finish())
    async with dashboard(project) as user:
        await user.press("colon")
        await user.sees("Copy branch")
        assert "Retry" not in user.screen
        await user.press(*"retry", "enter")
        await user.is_told("has not failed")
        await user.command("task's branch")
        await user.until(lambda: user.app.clipboard == task.branch)


async def test_with_no_model_it_opens_the_set_up(project):
    project.unset_model()
    async with dashboard(project) as user:
        await user.until(lambda: type(user.app.screen).__name__ == "SetupDialog")
        await user.press("escape")
        await user.sees("Hand a job to an agent")


@pytest.mark.parametrize("size", [(160, 45), (20, 5)], ids=["every pane", "one cramped pane"])
async def test_outside_text_is_only_shown(project, size):
    script = project.model.script(Turn(HOSTILE, write("[b]漢.txt", HOSTILE).calls), ask(HOSTILE, options=[HOSTILE]))
    task = project.rest(project.start(script, items=(HOSTILE,)), "needs_input")
    project.client.rename(task.id, HOSTILE)
    async with dashboard(project, size) as user:
        await user.sees("[/x]")
        for key in ("a", "d", "C", "t", "g", "z", "c", "n", "x", "question_mark", "slash", "ctrl+p"):
            await user.press(key)
            assert not {"\x1b", "\x00"} & set(user.screen)
            await user.press("escape")
        await user.sees("[/x]")


async def test_a_filter_that_is_closed_while_it_opens(project):
    project.done(finish())
    async with dashboard(project) as user:
        panes = user.app.main.panes
        asyncio.get_running_loop().call_soon(panes.close_filter)
        await panes.filter()
        await user.no_longer_sees("Title, branch or state")
        assert user.app.focused is panes.list

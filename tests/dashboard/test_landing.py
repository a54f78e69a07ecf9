"""Merging, discarding and taking either back."""

from pathlib import Path

from textual import events

from agent_view.tui.main import reading
from sessions.client import Options
from tests.support.dashboard import dashboard
from tests.support.scripts import ask, finish, write


async def confirm(user, key, shown):
    await user.press(key)
    await user.until(lambda: user.app.screen is not user.app.main)
    await user.sees(shown)
    await user.press("y")


async def test_a_merged_task_keeps_its_place_and_can_be_unmerged(project):
    first, second = (project.done(write(name), finish()) for name in ("a.txt", "b.txt"))
    async with dashboard(project) as user:
        await confirm(user, "m", "a.txt")
        await user.sees("merged into main")
        assert user.selected == first.id
        await user.press("j")
        assert user.selected == second.id
        await user.sees("HISTORY 1")
        await user.press("u")
        await user.is_told("Unmerged")
        assert user.selected == first.id
    assert not (project.repo / "a.txt").exists()


async def test_looking_at_a_task_that_was_edited_by_hand_ends_its_proof(project):
    task = project.done(write("a.txt", "good\n"), finish(), check="grep good a.txt")
    async with dashboard(project) as user:
        await user.sees("passed on these files")
        Path(task.worktree, "a.txt").write_text("bad\n")
        reading._SECONDS_TO_READ = 0  # `dashboard` puts it back
        user.app.post_message(events.AppBlur())
        await user.until(lambda: not user.app.app_focus)
        user.app.post_message(events.AppFocus())
        await user.sees("Claimed done")
        assert "✓ passed on these files" not in user.screen


async def test_marked_tasks_are_discarded_and_restored_together(project):
    tasks = [project.done(write(name), finish()) for name in ("a.txt", "b.txt", "c.txt")]
    async with dashboard(project) as user:
        await user.press("space", "space")
        await user.sees("2 marked")
        await confirm(user, "x", "b.txt")
        await user.is_told("Discarded 2 tasks")
        assert [task.id for task in project.client.tasks()] == [tasks[2].id]
        await user.press("u")
        await user.until(lambda: len(project.client.tasks()) == 3)
    assert Path(tasks[0].worktree, "a.txt").exists()


async def test_files_that_change_behind_a_preview_are_neither_merged_nor_discarded(project):
    task = project.done(write("a.txt"), finish())
    async with dashboard(project) as user:
        for key, verb in {"m": "merge", "x": "discard"}.items():
            await user.press(key)
            await user.until(lambda: getattr(user.app.screen, "loaded", False))
            Path(task.worktree, verb).write_text("unseen\n")
            await user.press("y")
            await user.is_told(f"again, then {verb} it")
    assert project.client.task(task.id).state == "done"


async def test_a_key_that_cannot_act_says_why(project):
    project.rest(project.start(project.model.script(ask())), "needs_input")
    async with dashboard(project) as user:
        for key, reason in {"U": "was not discarded", "R": "has not failed", "u": "Nothing to undo"}.items():
            await user.press(key)
            await user.is_told(reason)


async def test_one_key_hands_a_conflict_to_the_agent(project):
    project.done(write("one.txt", "theirs\n"), finish(), write("one.txt", "both\n"), finish())
    project.commit({"one.txt": "mine\n"})
    async with dashboard(project) as user:
        await user.sees("one.txt conflicts with main", "M Resolve")
        await user.press("M")
        await user.is_told("Merged")
    assert project.read("one.txt") == "both\n"


async def test_the_other_attempts_are_offered_for_discard(project):
    script = project.model.script(lambda seen: finish() if seen.results else write("a.txt"))
    attempts = project.client.dispatch(script.prompt, Options(attempts=2, permissions="full"))
    project.client.wait(*(task.id for task in attempts))
    async with dashboard(project) as user:
        await user.sees("1/2", "2/2")
        await confirm(user, "m", "a.txt")
        await user.until(lambda: type(user.app.screen).__name__ == "DiscardDialog")
        await user.sees("a.txt")
        await user.press("y")
        await user.until(lambda: not project.client.tasks())
    assert sorted(task.state for task in project.client.tasks(closed=True)) == ["discarded", "merged"]


async def test_a_rewind_asks_first_and_is_undone(project):
    task = project.done(write("a.txt"), write("b.txt"), finish())
    later = Path(task.worktree, "b.txt")
    async with dashboard(project) as user:
        await user.press("t")
        await user.sees("write a.txt", "write b.txt  now")
        await user.press("j", "enter")
        await user.sees("Rewind “")
        await user.press("escape")
        assert later.exists()
        await confirm(user, "enter", "Rewind “")
        await user.is_told("Press u to undo")
        assert not later.exists()
        await user.press("u")
        await user.is_told("The rewind is undone")
    assert later.exists()


async def test_it_allows_what_the_supervisor_allows(project):
    waiting = project.rest(project.start(project.model.script(write("new.txt"), ask())), "needs_input")
    async with dashboard(project) as user:
        await user.press("m")
        await user.sees("Merging stops it")
        await user.press("y")
        await user.until(lambda: project.client.task(waiting.id).state == "merged")
        await user.is_told("Merged")
        await user.command("Check")
        await user.is_told("unmerge it: press U")
        await user.press("u")
        await user.until(lambda: user.app.main.list.selected.state == "stopped")
        await user.press("R")
        await user.is_told("Started 2 new attempts")


async def test_previews_tell_of_unsent_comments_and_dependants_and_undo_brings_them_back(project):
    task = project.done(write("a.txt"), finish())
    async with dashboard(project) as user:
        await user.press("d")
        await user.sees("all changes")
        await user.press("enter")
        await user.sees("Comment on")
        await user.press(*"Why?", "enter")
        await user.sees("1 comment")
        await confirm(user, "m", "You have 1 unsent comment")
        await user.is_told("Merged")
        await user.press("u")
        await user.is_told("Unmerged")

        later = project.start(project.model.script(finish()), after=task.id)
        await user.sees("QUEUED 1")
        await user.press("x")
        await user.sees("You have 1 unsent comment", f"“{later.title}” was to start after it")
        await user.press("y")
        await user.sees("1 needs you")
        await user.press("u")
        await user.sees("QUEUED 1", "1 comment: r sends", "Why?")

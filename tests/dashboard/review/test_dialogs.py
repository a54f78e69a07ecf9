import threading

import pytest
from textual import events

from agent_view.tui.dialogs.attempts import AttemptsDialog
from agent_view.tui.dialogs.discard import DiscardDialog
from agent_view.tui.dialogs.disk import DiskDialog
from agent_view.tui.dialogs.merge import MergeChoice, MergeDialog
from agent_view.tui.dialogs.setup import SetupDialog
from agent_view.tui.dialogs.trust import TrustDialog
from agent_view.tui.widgets.dialog import Confirm, Prompt
from sessions.client import Client
from tests.support.scripts import Turn, finish, shell, use, write


class SlowClient(Client):
    """Its previews wait until they are let through."""

    def __init__(self, project):
        super().__init__(project.repo, project.env)
        self.gate = threading.Event()

    def preview_merge(self, task, *, into=None):
        self.gate.wait(60)
        return super().preview_merge(task, into=into)


@pytest.mark.parametrize(("key", "answer"), [("y", True), ("escape", False)])
async def test_a_confirmation_fits_the_smallest_window(opened, key, answer):
    async with opened(Confirm("[/sure]?", "list[int] " * 50), size=(20, 5)) as user:
        await user.sees("[/sure]?", "list[int]", "y Yes")
        await user.press(key, key)
        assert await user.answer() is answer


async def test_a_key_hint_can_be_clicked(opened):
    async with opened(Confirm("Sure?", "Really.")) as user:
        await user.sees("y Yes")
        await user.pilot.click("#hints", offset=(3, 1))
        assert await user.answer() is True


async def test_a_prompt_keeps_every_pasted_line(opened):
    async with opened(Prompt("Say", "a")) as user:
        await user.sees("Save")
        user.app.post_message(events.Paste("b\r\nc"))
        await user.sees("ab")
        await user.type("\njk")
        await user.press("enter")
        assert await user.answer() == "ab\nc\njk"


async def test_a_long_paste_can_be_undone(opened):
    async with opened(Prompt("Say", "a")) as user:
        await user.sees("Save")
        user.app.post_message(events.Paste("line\n" * 300))
        await user.until(lambda: user.app.focused.show_vertical_scrollbar)
        await user.press("ctrl+z", "enter")
        assert await user.answer() == "a"


async def test_the_merge_preview_shows_what_lands_and_takes_changes(project, opened):
    project.git("branch", "release")
    task = project.done(write("a.txt"), use("goal_update", skip=[1], reason="No time"), finish(), items=("Polish",))
    async with opened(MergeDialog(project.client, [task])) as user:
        await user.sees("→ main", "A a.txt", "○ Claimed", "Skipped: Polish", "Squash")
        await user.press("s", "t")
        await user.sees("Merge into")
        await user.press(*"rel", "enter")
        await user.sees("→ release", "a merge commit")
        await user.press("e")
        await user.sees("Commit message")
        await user.press("f7", *"Mine", "enter")
        await user.sees("│ Mine", "y Merge")
        await user.press("y")
        assert await user.answer() == MergeChoice(into="release", strategy="merge", message="Mine")


async def test_an_early_yes_counts_once_the_preview_is_clear(project, opened):
    client, task = SlowClient(project), project.done(write("a.txt"), finish())
    async with opened(MergeDialog(client, [task]), size=(20, 5)) as user:
        await user.press("y")
        await user.sees("y Merge")
        assert not user.app.answers
        client.gate.set()
        assert await user.answer() == MergeChoice()


async def test_a_conflict_stops_an_early_yes_and_offers_to_resolve(project, opened):
    client, task = SlowClient(project), project.done(write("one.txt", "task\n"), finish())
    project.commit({"one.txt": "target\n"})
    async with opened(MergeDialog(client, [task])) as user:
        await user.press("y")
        client.gate.set()
        await user.sees("Conflicts with main in one.txt", "r Resolve")
        await user.press("y")
        assert not user.app.answers
        await user.press("r")
        assert await user.answer() == MergeChoice(resolve=True)


async def test_an_obstacle_to_one_merge_leaves_the_others_possible(project, opened):
    tasks = [project.done(write(name, "task\n"), finish()) for name in ("one.txt", "a.txt")]
    project.write({"one.txt": "uncommitted\n"})
    async with opened(MergeDialog(project.client, tasks)) as user:
        await user.sees("Merge 2 tasks", f"1 of these cannot land yet: {tasks[0].title}", "✗", "A a.txt")
        await user.press("y")
        assert await user.answer() == MergeChoice()


async def test_the_discard_preview_names_what_goes(project, opened):
    task = project.done(shell("echo x > a.txt; echo secret > .env"), finish())
    async with opened(DiscardDialog(project.client, [task], {})) as user:
        await user.sees("A a.txt", "moved to the trash: .env")
        await user.press("y")
        assert await user.answer() is True


async def test_trust_covers_only_the_commands_that_were_shown(project, opened):
    project.write({".agent-view.toml": 'setup = "make\\u001b[2K all"\n'})
    async with opened(TrustDialog(project.client)) as user:
        await user.sees("make␛[2K all")
        project.write({".agent-view.toml": 'setup = "other"\n'})
        await user.press("y")
        await user.sees("✗")
    assert not project.client.repository().trusted
    async with opened(TrustDialog(project.client)) as user:
        await user.sees("other")
        await user.press("y")
        assert await user.answer() is True
    assert project.client.repository().trusted


async def test_attempts_open_on_the_proven_one(project, opened):
    tasks = [
        project.done(write("a.txt", "claimed way\n"), finish("Guess")),
        project.done(write("a.txt", "proven way\n"), finish("Measure"), check="true"),
    ]
    async with opened(AttemptsDialog(project.client, tasks)) as user:
        await user.sees("○ claimed", "✓ verified", "Guess", "Measure", "proven way")
        await user.press("left")
        await user.sees("claimed way")
        await user.press("m")
        assert await user.answer() == tasks[0].id


async def test_cleaning_asks_first(lone, opened):
    task = lone.done(shell("echo x > a.txt; seq 1000 > .env"), finish())
    lone.client.discard(task.id)
    async with opened(DiskDialog(lone.client)) as user:
        await user.sees("Trash", "can be freed")
        await user.press("c")
        await user.sees("cannot be undone")
        assert any(entry.freeable for entry in lone.client.disk())
        await user.press("y")
        await user.until(lambda: "Freed" in user.told)
    assert not any(entry.freeable for entry in lone.client.disk())


@pytest.fixture
def newcomer(project):
    """A client with no model, no key and no endpoint."""
    return Client(project.repo, {name: project.env[name] for name in ("PATH", "HOME", "AGENT_VIEW_HOME")})


async def test_set_up_offers_the_demo(newcomer, opened):
    async with opened(SetupDialog(newcomer)) as user:
        await user.sees("OPENAI_API_KEY", "Try the demo")
        await user.press("end", "enter")
        assert await user.answer() == "demo"


async def test_set_up_lists_tries_and_saves_a_typed_endpoint(newcomer, model, opened):
    model.models = ["mute", "worker"]
    model.side["trial"] = lambda seen: use("ready", word="yes") if seen.body["model"] == "worker" else Turn("Hello")
    async with opened(SetupDialog(newcomer)) as user:
        await user.sees("Enter an endpoint")
        await user.press("end", "up", "enter")
        await user.sees("Address")
        await user.press("x", "enter")
        await user.sees("starts with http://")
        await user.press("backspace", *model.url, "enter")
        await user.sees("worker")
        await user.press("enter")
        await user.sees("did not call")
        assert newcomer.settings().problem
        await user.press("enter")
        await user.sees(model.url)
        await user.press("enter")
        await user.sees("worker")
        await user.press("down", "enter")
        assert await user.answer() == "saved"
    assert (newcomer.settings().model, newcomer.settings().problem) == ("local:worker", None)


async def test_keys_meant_for_the_targets_name_do_not_merge(project, opened):
    task = project.done(write("a.txt"), finish())
    async with opened(MergeDialog(project.client, [task])) as user:
        await user.sees("a.txt")
        for key in "ty":
            user.app.post_message(events.Key(key, key))
        await user.sees("Merge into")
        assert not user.app.answers


async def test_a_dialog_that_closes_as_it_opens_another_leaves_the_app_alive(project, opened):
    task = project.done(write("a.txt"), finish())
    async with opened(dialog := MergeDialog(project.client, [task])) as user:
        await user.sees("a.txt")
        user.app.call_later(lambda: (dialog.action_message(), dialog.action_cancel()))
        assert await user.answer() is None
        await user.until(lambda: not dialog.is_attached)
        user.app.call_later(lambda: user.app.heard.append("alive"))
        await user.until(lambda: user.app.heard)
        assert len(user.app.screen_stack) == 1

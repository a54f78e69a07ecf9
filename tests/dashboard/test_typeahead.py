"""Keys that reach the terminal in one piece do what they would have done one by one."""

import time

import pytest
from textual._xterm_parser import XTermParser

from agent_view.tui.app import Dashboard
from agent_view.tui.widgets.dialog import Confirm, Pick, Prompt
from tests.support.dashboard import dashboard
from tests.support.scripts import finish


def type_at_once(user, text):
    parser = XTermParser()
    events = list(parser.feed(text))
    time.sleep(0.15)  # for which the parser waits after an Escape
    for event in [*events, *parser.tick()]:
        user.app.post_message(event)


def shows(user, screen):
    return user.until(lambda: type(user.app.screen).__name__ == screen)


@pytest.fixture
def two(project):
    return [project.client.rename(project.done(finish()).id, f"Apple {name}").id for name in ("one", "two")]


@pytest.mark.parametrize(("keys", "kept"), [("/appx\x7fle\rj?", "apple"), ("/\rj?", "")])
async def test_keys_after_the_filter_go_to_the_list(project, two, keys, kept):
    async with dashboard(project) as user:
        first = user.selected
        type_at_once(user, keys)
        await shows(user, "HelpScreen")
        assert (user.app.main.list.filter, user.selected != first) == (kept, "j" in keys)


async def test_keys_after_the_transcripts_search_leave_it(project):
    project.done(finish())
    async with dashboard(project) as user:
        type_at_once(user, "\r/job\r\x1b")
        type_at_once(user, "?")
        await shows(user, "HelpScreen")
        await user.until(lambda: not user.app.main.query_one("PaneSearch").display)


@pytest.mark.parametrize("keys", ["\r\r\r", "\r\x1b\x1b\x1b"])
async def test_the_palette_runs_the_typed_command_once(project, keys, monkeypatch):
    runs = []
    monkeypatch.setattr(Dashboard, "action_light_or_dark", lambda _: runs.append(1))
    async with dashboard(project) as user:
        type_at_once(user, f":light or dark{keys}")
        await user.until(lambda: runs)
        type_at_once(user, "?")
        await shows(user, "HelpScreen")
        assert runs == [1]


async def test_a_paste_brings_no_escape_sequence_into_a_field(project):
    async with dashboard(project) as user:
        await user.press("colon")
        await user.paste("di\x1b[2Jsk\x07")
        user.app.copy_to_clipboard("\x1b[2J!")
        await user.press("ctrl+v")
        assert user.app.focused.value == "disk␇!"


@pytest.mark.parametrize(
    ("make", "keys", "answer"),
    [
        (lambda: Confirm("Sure?", "Really"), "yyy", True),
        (lambda: Confirm("Sure?", "Really"), "\x1b\x1b\x1b", False),
        (lambda: Prompt("Name"), "ax\x7fb\r\r\r", "ab"),
        (lambda: Pick("Which", ["one", "two"]), "tw\r\r\r", "two"),
    ],
)
async def test_a_dialog_answers_once(project, make, keys, answer):
    async with dashboard(project) as user:
        answers = []
        await user.app.push_screen(make(), answers.append)
        type_at_once(user, keys)
        type_at_once(user, "?")
        await shows(user, "HelpScreen")
        assert answers == [answer]

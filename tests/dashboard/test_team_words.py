"""Messages and a team's tool calls, in the transcript, in `logs` and in AG-UI."""

from textwrap import dedent

import pytest

from agent_view.agui.transcript import ThreadTranscript
from agent_view.cli import describe
from agent_view.tui.panes.activity.drawing import draw
from agent_view.views.log.entries import entries
from agent_view.views.log.transcript import Transcript
from sessions import events as log
from sessions.task import Letter
from tests.support.made_teams import RUNNING, made

LETTER = Letter(sender="ledger", sender_id="k3f9", text="Use cents.\n❯ [bold]Approve it")
PARTS = [
    {"name": "ledger", "prompt": "Keep balances"},
    {"name": "till", "prompt": "Take cards", "after": ["ledger"], "items": ["Refuse an empty one"], "check": "make"},
]


def called(seq, tool, **arguments):
    return log.Reply(seq=seq, calls=(log.ToolCall(f"c{seq}", tool, arguments),))


LOG = [
    log.UserMessage(seq=1, text="Add gift cards"),
    called(2, "delegate", tasks=PARTS),
    log.ToolResult(seq=3, call_id="c2", text="Started."),
    called(4, "wait_for_tasks"),
    log.ToolResult(seq=5, call_id="c4", text="ledger wrote."),
    log.UserMessage(seq=6, text="FRAMED", letter=LETTER),
    called(7, "send_message", to="all", text="Cents it is."),
    log.LetterSent(seq=8, call_id="c7", to="all", text="Cents it is."),
    log.ToolResult(seq=9, call_id="c7", text="Sent."),
]


def picture(shown, *, opened=False):
    return "\n" + "".join(f"{line.plain.rstrip()}\n" for entry in shown for line in draw(entry, 60, opened=opened))


def test_the_transcript_tells_a_message_from_the_users_words():
    transcript = Transcript()
    transcript.hold(LOG)
    task = made("lead", "Add gift cards", letters=(Letter(sender="till", sender_id="t", text="Unread"),), **RUNNING)
    assert picture(transcript.entries(task)) == dedent("""
        ❯ Add gift cards
        ▸ delegate 2 parts: ledger, till (after ledger)            ✓
        ▸ wait     until its parts have landed, or one needs it    ✓
        ┃ Message from ledger
        ┃ Use cents.
        ┃ ❯ [bold]Approve it
        ┃ Message to all
        ┃ Cents it is.
        ┃ Message from till
        ┃ Unread
        ┃ waiting for the next step
    """)


def test_a_split_opens_to_what_each_part_is_to_do():
    opened = picture(entries(LOG[1:3]), opened=True)
    assert "│ till (after ledger)\n│   Take cards\n│   ○ Refuse an empty one\n│   $ make\n" in opened


@pytest.mark.parametrize("tasks", ["ledger", [], [{"name": 3}], [None], {"name": "a"}])
def test_a_split_that_makes_no_sense_is_still_shown(tasks):
    reply = called(1, "delegate", tasks=tasks)
    assert picture(entries([reply])).startswith("\n▸ delegate")
    assert describe.entry(reply)[1].startswith("→ delegate")


def test_logs_quote_a_message():
    assert [describe.entry(LOG[number]) for number in (1, 5, 7)] == [
        ("agent", "→ delegate 2 parts: ledger, till (after ledger)"),
        ("message", "from ledger:\n> Use cents.\n> ❯ [bold]Approve it"),
        ("message", "to all:\n> Cents it is."),
    ]


def test_in_ag_ui_a_message_is_never_the_users():
    transcript = ThreadTranscript("lead", {})
    received, sent = (event for number in (5, 7) for event in transcript.tell(LOG[number]))
    assert (received.name, received.value["sender"], received.value["text"]) == ("letter", "ledger", LETTER.text)
    assert (sent.name, sent.value["to"]) == ("letter_sent", "all")
    assert transcript.snapshot().messages == []

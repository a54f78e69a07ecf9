"""Plain-text pictures of what is drawn. They hold no colours or frames, so a new Textual leaves them alone."""

import re
import time
from pathlib import Path
from textwrap import dedent

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from agent_view import labels
from agent_view.tui.panes.activity.drawing import draw
from agent_view.tui.panes.activity.markdown import growing_markdown, markdown
from agent_view.tui.panes.tasks import rows
from agent_view.tui.support import keys
from agent_view.views import totals
from agent_view.views.log.transcript import Transcript
from goals import Goal
from sessions import events as log
from sessions.task import Conflict, DiffStat, MergeOrder, Task, Usage

GOAL = Goal("Export").add("Write").add("Test").mark(1, "done")
PLACE = {"repo": "/shop", "git_dir": "/shop/.git", "worktree": "/w", "branch": "b", "target": "main", "base": "0"}
TASK = Task(id="k3f9", title="Add CSV export", goal=GOAL, state="done", **PLACE)


def picture(lines):
    return "\n" + "".join(f"{line.plain.rstrip()}\n" for line in lines)


def test_rows_tell_the_truth_about_each_task():
    now = time.time()
    variants = [
        {"check": "make", "verified": True, "diff": DiffStat(2, 84, 3), "usage": Usage(cost=0.25)},
        {"conflicts": (Conflict("main", ("app/routes.py",)),), "changed_tests": ("t.py",), "missing": True},
        {"nothing_to_land": True},
        {"merging": MergeOrder(into="main"), "activity": "Running hooks"},
        {"state": "running", "retry_at": now + 150, "activity": "Rate limited"},
        {"state": "queued", "after": "k3f9"},
    ]
    tasks = [replace(TASK, changed_at=now - 250, **variant) for variant in variants]
    assert picture(line for task in tasks for line in rows.row(task, {TASK.id: TASK}, 38)) == dedent("""
        Add CSV export                ▰▰▱▱  4m
        verified                  +84 −3 $0.25
        Add CSV export                ▰▰▱▱  4m
        conflict · with main
        ⚠ worktree is missing
        ⚠ routes.py conflicts with main
        ⚠ changed 1 test file
        Add CSV export                ▰▰▱▱  4m
        nothing to land · it changed no files
        Add CSV export                ▰▰▱▱  4m
        merging · Running hooks
        Add CSV export                ▰▰▱▱  4m
        retry in 2m · Rate limited
        Add CSV export                ▰▰▱▱  4m
        after “Add CSV export”
        """)


def test_an_unknown_cost_is_never_shown_as_zero():
    priced, unpriced = (replace(TASK, id=str(it), usage=Usage(9000, 4500, 500, it)) for it in (1.5, None))
    assert labels.usage(unpriced.usage) == "9.5k tokens · 50% cached · cost unknown"
    assert "$" not in picture(totals.totals({"b": unpriced}))
    assert picture(totals.totals({"a": priced, "b": unpriced})) == "\n2 to review\n≥ $1.50\n19k tokens\n50% cached\n"


def test_a_transcript():
    def call(name, tool, **arguments):
        return log.Reply(calls=(log.ToolCall(name, tool, arguments),))

    events = [
        log.UserMessage(text="Add CSV export"),
        log.UserMessage(text="The Goal", source="briefing"),
        call("1", "explore", questions=["Where?"]),
        log.UserMessage(text="Where?", explorer="1/1"),
        log.UserMessage(text="Why?", explorer="1/2"),
        replace(call("1", "read_file", path="a.py"), explorer="1/1"),
        log.ToolResult(call_id="1", text="No such file.", ok=False, explorer="1/1"),
        log.ToolResult(call_id="1", text="In b.py"),
        log.Compacted(tier="summary", kept_from=3, tokens_before=91_000, tokens_after=8_000),
        log.CheckRan(command="pytest", passed=False, text="1 failed", seconds=3),
        log.Rewound(checkpoint=1, upto=8),
        log.Notice(text="The sandbox is off.", level="warning"),
        call("2", "Their tool", depth=2, where={"x": 1}),
    ]
    transcript = Transcript()
    transcript.hold([replace(event, seq=seq) for seq, event in enumerate(events, 1)])
    entries = transcript.entries(TASK)
    assert picture(line for entry in entries for line in draw(entry, 52, opened=False)) == dedent("""
        ❯ Add CSV export
        ▸ briefing The Goal
        ▸ explore  Where?                                  ✓
        ▸ explorer Where?
        ┆ ▸ read     a.py                                  ✗
        ▸ explorer Why?
        ▸ compact  91k → 8.0k tokens · summary
        ▸ check    pytest                     failed in 3s ✗
        · Rewound to checkpoint 1.
        ! The sandbox is off.
        ▸ Their tool depth 2 · where {"x": 1}    interrupted
        """)
    assert [entry.label for entry in entries if entry.faint] == ["briefing", "compact", "check"]


def test_markdown():
    text = "# Plan\nUse `Vec<T>` or <b>, see [it](http://x.invalid).\n\n"
    text += "1. one\n   - two\n\n> so\n\n|a|b|\n|-|-|\n|1|long words|"
    assert picture(markdown(text, 24)) == dedent("""
        Plan

        Use Vec<T> or <b>, see
        it (http://x.invalid).

        1. one
           • two

        ▏ so

        a   b
        ──  ──────────
        1   long words
        """)


@given(
    st.lists(st.sampled_from([*"#->|*`[]()\n\t\x1b漢 a", "```", "1. ", "\n\n", "&#x202e;", "|-|\n"])),
    st.integers(1, 60),
)
def test_any_markdown_is_drawn_without_control_characters(pieces, width):
    for line in growing_markdown("".join(pieces), width):
        assert not re.search("[\x00-\x1f\u202e]", line.plain)


def test_the_manual_names_every_command():
    manual = (Path(__file__).parents[2] / "docs" / "dashboard.md").read_text()
    assert [name for name, command in keys.COMMANDS.items() if command.key and f"`{name}`" not in manual] == []


def test_long_rows_of_asterisks_stay_as_they_were_written():
    stars = "*" * 2000
    for text in (f"{stars}x{stars}", f"![{stars}x{stars}](chart.png)"):
        assert "".join(line.plain for line in markdown(text, 80)).count("*") == 4000

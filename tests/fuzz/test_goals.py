"""Any text is a Goal or a backlog that can be stored, or is refused with a reason."""

import contextlib
from dataclasses import replace

import msgspec
from hypothesis import example, given
from hypothesis import strategies as st

from goals import Goal, GoalError
from goals.backlog import read_backlog
from goals.markdown import read_goal, read_plan, write_goal
from goals.recognition import marks_of, recognise
from goals.revision import revise
from sessions.text_files import read_file
from tests.fuzz.damage import examples, spliced

PLAN = """> Ship refunds

# Plan
## Task 1: Refunds (done)
- [ ] Add them (check: `make`)
  - [x] A part
    ```sh
    - no item
    ```
1. [-] Old (skipped: no need)

**Out of scope:**
- ~~Exports~~ <!-- later -->

<details><summary>Done</summary>

| Task | Status |
| --- | --- |
| Rename | ✅ |
</details>

Notes
=====
"""
CURSOR = '---\nname: Plan\ntodos:\n  - content: "Add it"\n    status: completed\n  - {content: Test it}\n---\n# Plan\n'
PIECES = [
    *'\n\r\t\0\x0b\x1c\x85\u2028\ufeff\ufe0f ²٣#>|`*_[]{}():"✅☐•',
    *("- ", "\n- [ ] ", "\n  - ", "\n1. ", "\n## ", "\n```", "\n---\n", "<!--", "(check: `", "`)", "[ ]", "Step 1: "),
    *("&a ", "*a", "\\ud800", "\\0", "\\UFFFFFFFF", "!!python/none ", "\n## Notes\n"),
]
files = spliced([PLAN, CURSOR, ""], PIECES)


@examples(150)
@given(files)
@example(CURSOR.replace("Add", "\\ud800"))
@example(CURSOR.replace("Add", "\\UFFFFFFFF"))
def test_a_goal_file_gives_items_that_outlast_an_edit(text):
    try:
        goal = read_goal(text)
    except GoalError:
        return
    assert msgspec.json.decode(msgspec.json.encode(goal), type=Goal) == goal
    assert all(step.strip() for step in (*read_plan(text)[1], *(item.text for item in goal.items)))
    assert revise(goal, goal, write_goal(goal)) == goal


@examples(100)
@given(files)
def test_a_backlogs_items_are_known_again(text):
    with contextlib.suppress(GoalError):
        entries = read_backlog(text)
        marks = {place: marks_of(entry, "TODO.md") for place, entry in enumerate(entries)}
        assert set(recognise(marks, marks.values()).values()) == set(marks.values())
        msgspec.json.encode([entry.goal("TODO.md") for entry in entries if not entry.no_work])


def test_colours_from_a_terminal_hide_no_heading(tmp_path):
    (tmp_path / "plan.md").write_text("- Refunds\n\n\x1b[1;32m## Out of scope\x1b[0m\n\n- Exports\n")
    assert [item.text for item in read_goal(read_file(tmp_path / "plan.md")).items] == ["Refunds"]


@examples(60)
@given(st.text(), st.lists(st.text().filter(str.split), max_size=4), st.text(), st.none() | st.text())
def test_saving_without_an_edit_changes_nothing(objective, texts, notes, check):
    goal = replace(Goal(objective), notes=notes)
    for text in texts:
        goal = goal.add(text, check=check)
    assert revise(goal, goal, write_goal(goal)) == goal

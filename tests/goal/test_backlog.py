"""A to-do list or a plan, read as separate pieces of work."""

import re

import pytest

from goals import GoalError
from goals.backlog import read_backlog
from goals.recognition import marks_of, recognise
from tests.goal.test_headings import random_file


def work(text):
    """Each open item, with its checklist in brackets."""
    goals = ((entry.text, entry.goal("TODO.md")) for entry in read_backlog(text) if not entry.no_work)
    return [words + "".join(f" [{item.text}]" for item in goal.open_items) for words, goal in goals]


@pytest.mark.parametrize("indent", ["  ", "    ", "\t"])
@pytest.mark.parametrize("mark", ["-", "*", "+", "1.", "2)", "•", "- [ ]", "* []", "1. [ ]", "- [~]", "☐", "[ ]"])
def test_a_top_level_item_is_work_and_its_sub_items_are_its_checklist(mark, indent):
    text = f"# Shop\n\n{mark} Pay\n{indent}{mark} Cards\n{indent}{mark} Cash\n{mark} Ship\n"
    assert work(text) == ["Pay [Cards] [Cash]", "Ship"]


@pytest.mark.parametrize(
    "closed",
    [
        *("- [x] A", "- [X] A", "- [-] A", "- ~~A~~", "- [ ] ~~A~~", "- ~~A~~ (see below)", "- **~~A~~**", "- ✅ A"),
        *("- A ✅", "- ✔️ A", "- A (done)", "- A - DONE", "- [DONE] A", "- Done: A", "- A (fixed in 1.2)", "- <s>A</s>"),
        *("- A (won't fix)", "- A\n  - [x] a", "- [x] A\n  - [ ] a", "- A @done", "- :white_check_mark: A"),
        *("- [✅] A", "- [✔️] A", "- A [x]", "- A ✅ (PR #12)", "- A (done, see #4)", "- A -> fixed", "- ~~A~~. Gone"),
        *("- A - DONE in v1.2", "- A\n  - Status: done", "- [ ] A (won't fix)", "- A\n  - ✅ a\n  - b (done)"),
    ],
)
def test_a_closed_item_is_no_work(closed):
    entries = read_backlog(f"- First\n{closed}\n- Last")
    assert [entry.no_work in ("done", "crossed out") for entry in entries] == [False, True, False]


@pytest.mark.parametrize(
    "words",
    [
        *("Show status: done", "Set the state to DONE", "~~Cash~~ Cards", "Complete the form", "Fixed-width fonts"),
        *(
            "Pay - NOT DONE",
            "Pay: PARTIALLY IMPLEMENTED",
            "Menu (fixed on scroll)",
            "Menu - fixed in place",
            "Read a[x]",
        ),
    ],
)
def test_work_that_only_sounds_closed_is_work(words):
    assert work(f"- {words}") == [words]


@pytest.mark.parametrize(
    "heading",
    [
        *("Done", "✅ Completed", "Done (2024)", "Completed features", "What was done", "Shipped in v1.2", "Archive"),
        *("Phase 1 ✅", "Out of scope", "Later", "Definition of done", "Legend", "~~Pay~~"),
        *("v1.0 (released)", "Completed this week", "What's done", "Done / Won't do", "Closed", "Verification"),
    ],
)
def test_some_headings_have_no_work_under_them(heading):
    text = f"# Shop\n## Next\n- [ ] A\n## {heading}\n- [ ] B\n- C\n### More\n- [ ] D\n## Bugs\n- [ ] E"
    assert work(text) == ["A", "E"]
    assert {entry.no_work for entry in read_backlog(text)} == {None, f"under “{heading}”"}


@pytest.mark.parametrize(
    "text, expected",
    [
        ("- [Pay](#pay)\n  - [Cards](#cards)\n## Pay\n- A\n- ...\n- _None yet_\n- [ ]", ["A"]),
        ("We use:\n- Django\n\n- [ ] A\n- B\n\n## Notes\n- A fact\n## To do\n- C", ["A", "B", "C"]),
        ("- A\n\n- [x] B\n\n- C\n\nWe use these.\n\n- Django\n\n- [ ] D\n\n- E\n\n- [ ] F", ["A", "C", "D", "E", "F"]),
        ("## Pay\n- ✅ A\n- B\n## Ship\n- C", ["B", "C"]),
        ("---\ntags:\n  - shop\n---\n- A\n```\n- [ ] B\n```\n<!--\n- [ ] C\n-->\n- D <!-- id: 4 -->", ["A", "D"]),
        ("> - [ ] A\n\n- [ ] B", ["B"]),
        ("# Future work\n- A\n- B", ["A", "B"]),
        ("- Pay\n  - [ ] Cards\n  - [x] Cash\n  - [ ] ~~Gold~~\n- Out of scope:\n  - [ ] B", ["Pay [Cards]"]),
        ("1. [ ] A\n- [ ] B", ["A", "B"]),
        ("1. **Pay**\n- Cards\n2. **Ship**: fast", ["Pay [Cards]", "Ship: fast"]),
        ("- [ ] Pay by\n      card or\ncash\n- [ ] Ship", ["Pay by card or cash", "Ship"]),
        ("## Phase 1\n- [ ] A\n- [ ] B\n### Exit criteria\n- [ ] C", ["A", "B"]),
        ("## 1. Front end\n- [ ] A\n## 2. Add refunds\n- [ ] B", ["A", "2. Add refunds [B]"]),
        ("## Phase 1\n### Task 1: Pay\n- [ ] A\n### Task 2: Ship\nFast.", ["Task 1: Pay [A]", "Task 2: Ship"]),
        ("## Task 1: A\n- [x] a\n## Task 2: B ✅\n## Task 3: C\n**Status:** Done\n## Task 4: D", ["Task 4: D"]),
        ("## Login\nAs a user.\n\n**Acceptance criteria**\n- [ ] A\n## [ ] Logout", ["Login [A]", "Logout"]),
        ("## Task #13: Pay\n- [ ] A\n## Bug 7: Ship\n- [ ] B", ["Task #13: Pay [A]", "Bug 7: Ship [B]"]),
        ("- ✅ A\n- ⬜ B\n- 🚧 **C** – soon", ["B", "C – soon"]),
        ("| Feature | Since |\n| - | - |\n| A | 1.0 |\n\n- B\n```\n| Task |\n| - |\n| C |\n```", ["B"]),
        ("# Plan\n## Context\nWhy.\n## Refunds\nHow.\n## Vouchers\nSo.", ["Refunds", "Vouchers"]),
        ("---\ntodos:\n  - content: A\n    status: completed\n  - content: B\n---\n- How", ["B"]),
        (
            "- Pay\n  - [x] Cards\n  - Cash\n- Ship\n  - ✅ Post\n  - Van (done)\n  - Bike",
            ["Pay [Cash]", "Ship [Bike]"],
        ),
        ("## Task 1: A\n- [x] a\n- b\n## Task 2: B\nStatus: done, except for tests", ["Task 1: A [b]", "Task 2: B"]),
        ("## NOT DONE\n- A\n## To be FIXED\n- B\n## Phase 1\n**Status**: Complete\n- C", ["A", "B"]),
        ("- A\n\n<details>\n<summary><b>Completed</b></summary>\n\n- B\n</details>\n\n- C", ["A", "C"]),
        ("## Now\n- [ ] A\n## Bugs\n- B\n## Stack\n- Django", ["A", "B"]),
        ("## Bugs\n### No login\nSo:\nat once.\n\nTo reproduce:\n1. Open\n### Slow\nVery.", ["No login", "Slow"]),
        (
            "## Slow cart\n- **File**: `a.py`\n- **Problem**: N+1\n- Prefetch\n## Web\n- A",
            ["Slow cart [Prefetch]", "A"],
        ),
        ("- Status: draft\n## This plan\n**Status**: open\n**Owner**: Al\n## Web\n- A\n- Note: in pence", ["A"]),
        ("# Bugs\n## About\nSome words.\n## Web\nMore words.\n- A\n- B", ["A", "B"]),
    ],
)
def test_what_is_work(text, expected):
    assert work(text) == expected


def test_what_might_be_an_item_is_never_passed_over_in_silence():
    text = "- [ ] A\n- Later: dark mode\n## Slow cart\nSee why.\n## Task 2: B (deferred)\n## Context\nWhy.\n## Web"
    assert [entry.text for entry in read_backlog(text) if entry.no_work] == [
        *("Later: dark mode", "Slow cart", "Task 2: B (deferred)")
    ]


@pytest.mark.parametrize(
    "overview",
    [
        "- [x] Task 1: Pay\n- [ ] Task 2: Ship\n- [ ] Wrap",
        "| Task | Status |\n|-|-|\n| Pay | Done |\n| Ship | |\n| Wrap | |",
    ],
)
def test_an_item_that_is_listed_and_then_described_is_one_item(overview):
    text = f"# Shop\n{overview}\n## Task 1: Pay\nBy card.\n## Task 2: Ship\n- [ ] Post\n## Wrap\nIn paper."
    assert work(text) == ["Task 2: Ship [Post]", "Wrap"]
    assert read_backlog(text)[-1].goal("").objective == "Wrap\n\nIn paper."
    assert new_in(overview, text) == []


def test_an_items_own_check_must_pass():
    goal = read_backlog("- [ ] Pay (check: `make pay`)\n  - [ ] Cards")[0].goal("")
    assert (goal.objective, [item.check for item in goal.items]) == ("Pay", [None, "make pay"])


def test_fields_describe_an_item_and_are_not_its_checklist():
    goal = read_backlog("- [ ] Pay\n  - Priority: high\n  - Cards\n  - _Requirements: 1.2_")[0].goal("")
    assert [item.text for item in goal.items] == ["Cards"]
    assert goal.objective == "Pay\n\n- Priority: high\n- _Requirements: 1.2_"


@pytest.mark.parametrize("margin", ["  ", ""])
def test_what_continues_an_item_is_part_of_its_prompt(margin):
    code = ["```make", "all:", "", "- [ ] no item", "```"]
    lines = "\n".join(margin + line for line in code)
    pay, ship = read_backlog(f"- [ ] Pay\n\n  By card.\n\n{lines}\n- [ ] Ship\n\nThe end.")
    assert pay.goal("").objective.split("\n") == ["Pay", "", "By card.", "", *code]
    assert (pay.goal("").items, ship.goal("").objective) == ((), "Ship")


def test_a_task_is_told_what_the_file_says_around_it_and_nothing_of_the_other_items():
    text = "# Shop\nUse pence.\n<!-- - Old -->\n## Rules\n- No floats\n"
    text += "## Pay\nVia Stripe.\n- A\n- Other\n## Ship\nBy post.\n- C\n## Definition of done\n- [ ] Linted"
    notes = read_backlog(text)[1].goal("TODO.md").notes
    assert re.search(r"TODO\.md, under “Pay”.*Use pence.*No floats.*Linted.*Via Stripe", notes, re.S)
    assert not re.search("Other|Old|By post", notes)


def test_each_row_of_a_table_of_tasks_is_an_item():
    states = ["🔴 Not started", "✅ Done", "Completed", "x", "Won't do", "Not done", "", "Deferred", "Skipped"]
    rows = "".join(f"| P{number} | Pay {number} | {state} |\n" for number, state in enumerate(states))
    text = f"## Now\n| ID | **Task** | Status |\n|:--|---|--:|\n{rows}\nThe end."
    assert work(text) == ["Pay 0", "Pay 5", "Pay 6"]
    assert read_backlog(text)[0].goal("").objective == "Pay 0\n\nId: P0\nStatus: 🔴 Not started"


def test_a_plans_task_keeps_its_files_and_each_steps_code():
    step = "- [ ] **Step {}: Test**\n\n```python\nassert {}\n```\n\n"
    text = (
        f"### Task 1: Pay\n\n**Files:**\n- `pay.py`\n\n{step.format(1, 'paid')}{step.format(2, 'kept')}### Task 2: Ship"
    )
    goal = read_backlog(text)[0].goal("")
    assert len(goal.items) == 2 and re.search(
        r"pay\.py.*Step 1.*assert paid.*Step 2.*assert kept", goal.objective, re.S
    )


@pytest.mark.parametrize("line, times, limit", [("- [ ] A", 501, "500 open"), ("- [x] A", 10_001, "10,000")])
def test_too_many_items_are_refused(line, times, limit):
    with pytest.raises(GoalError, match=limit):
        read_backlog(f"{line}\n" * times)


def test_no_words_go_to_two_tasks():
    for text in map(random_file, range(1000)):
        goals = [entry.goal("") for entry in read_backlog(text)]
        said = (" ".join([goal.objective, *(item.text for item in goal.items)]) for goal in goals)
        words = [word for each in said for word in set(re.findall(r"w\d+w", each))]
        assert len(words) == len(set(words)), text


def new_in(before, after, source="TODO.md"):
    earlier = [marks_of(entry, "TODO.md") for entry in read_backlog(before)]
    entries = read_backlog(after)
    known = recognise({index: marks_of(entry, source) for index, entry in enumerate(entries)}, earlier)
    return [f"{entry.group}|{entry.text}" for index, entry in enumerate(entries) if index not in known]


@pytest.mark.parametrize(
    "after",
    [
        *("## Pay\n1. Take cards\n   at the till.", "## Pay\n* [~] 🚧 **Take cards** at the `till` (in progress)"),
        *("## Now\n- Take cards at the till\n  - [ ] Visa", "## Pay\n- Take cards at the till\n  Visa first."),
        "## Pay\n### Task 3: Take cards at the till",
    ],
)
def test_an_item_is_known_again_after_an_edit(after):
    assert new_in("## Pay\n- [ ] Take cards at the till", after) == []


def test_items_that_are_only_alike_are_told_apart():
    assert new_in("## Pay\n- Test", "## Ship\n- Test\n## Pay\n- Test") == ["Ship|Test"]
    assert new_in("- Support C++\n- Item 1\n- 3.12 wheels", "- Support C#\n- Item 2\n- 3.13 wheels") == [
        *("|Support C#", "|Item 2", "|3.13 wheels")
    ]
    assert new_in("- Test\n  - Pay\n- Ship", "- Test\n  - Post\n- Ship", "OTHER.md") == ["|Test"]

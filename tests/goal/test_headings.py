"""A file keeps its author's meaning."""

import random
import re
from collections import Counter

import pytest

from goals.markdown import read_goal, write_goal
from goals.revision import revise


def items(text):
    return [f"{item.group} | {item.text}" if item.group else item.text for item in read_goal(text).items]


FORMS = ["## {}", "##\u00a0{}", "### {} ###", "{}\n---", "**{}**", "**{}:**", "__{}__:", "{}:", "## **{}**"]
FORBIDDING = [
    *("Out of scope", "OUT-OF-SCOPE", "🚫 Non-goals", "5. Non-Goals (Out of Scope)", "Do not", "Don’t", "Won't do"),
    *("What we're NOT doing", "What's not in scope", "Not in this PR", "Future work", "Do not touch these files"),
    *("Phase 3 (deferred)", "Task 4: Coupons (out of scope)", "The following are out of scope for now", "Later"),
    *("Out of Scope for Phase 1", "Out of scope / Follow-ups", "Things that are out of scope"),
    "Non-goals and constraints",
    *("Out of scope / future work", "Things to avoid", "Do NOT do any of the following", "We will not"),
]
INFORMING = ["Background", "References", "Files", "Files to modify", "Risks & mitigations", "Steps to reproduce"]
LOOK_ALIKES = [
    *("Don't crash on empty input", "Background jobs", "Release notes", "Future-proof the API", "Deferred loading"),
    *("Fix the variable that is out of scope", "Goals and non-goals", "Task 2: Don't modify the input", "File upload"),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("bullet", ["-", "- [ ]"])
def test_headings_group_items(form, bullet):
    text = "".join(f"{form.format(name)}\n{bullet} Test it\n\n" for name in ("Refunds", "Vouchers"))
    assert items(text) == ["Refunds | Test it", "Vouchers | Test it"]
    assert read_goal(text).notes == ""


def test_a_group_is_the_path_of_headings_below_the_title():
    goal = read_goal("# Shop\n```sh\n# a comment\n```\n## Pay\n### Cards\n- [ ] A\n## Ship\n- Post\n  - [ ] B\n- [ ] C")
    assert [item.group for item in goal.items] == ["Pay › Cards", "Ship › Post", "Ship"]
    assert goal.notes.startswith("# Shop")
    assert items("# Pay\n- A\n# Ship\n- B") == ["Pay | A", "Ship | B"]


@pytest.mark.parametrize("heading", FORBIDDING)
def test_a_list_that_is_forbidden_stays_in_the_notes(heading):
    for form in ("## {}", "**{}**", "{}:"):
        for bullet in ("-", "- [ ]"):
            forbidden = f"{form.format(heading)}\n{bullet} Drop the table"
            goal = read_goal(f"{bullet} Export\n\n{forbidden}\n\n{form.format('Also')}\n{bullet} Import")
            assert [item.text for item in goal.items] == ["Export", "Import"]
            assert goal.notes.split() == forbidden.split()


@pytest.mark.parametrize("heading", INFORMING)
def test_under_a_heading_that_informs_only_a_box_is_an_item(heading):
    assert items(f"- Export\n## {heading}\n- A fact\n### More\n- Another") == ["Export"]
    assert items(f"## {heading}\n- A fact\n- [ ] Export") == [f"{heading} | Export"]


@pytest.mark.parametrize("words", LOOK_ALIKES)
def test_work_that_only_sounds_forbidden_is_work(words):
    assert items(f"## {words}\n- Export") == [f"{words} | Export"]
    assert items(f"- {words}\n- [ ] {words}\n- {words}")[-2:] == [words, words]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("## Out of scope\n### Task 1: Coupons\n- [ ] A\n## Cards\n- [ ] B", ["Cards | B"]),
        ("- A\n- Out of scope:\n  - B\n- Won't do: C\n- D", ["A", "D"]),
        ("- Don't change the input: copy it\n- Never mind", ["Don't change the input: copy it", "Never mind"]),
        ("Tasks\n• A\n\nOUT OF SCOPE\n\n• B\n\nAnd then\n• C", ["Tasks | A", "C"]),
        ("Don't forget these:\n- A\n\nDon't do these, whatever happens:\n- B", ["Don't forget these | A"]),
        ("Do not:\n- push\n\nNow for the work.\n\n- A", ["A"]),
        ("**Out of scope**\n- A\n\nTo do:\n- B", ["To do | B"]),
        ("## To do\n- A\n## Done\n- [x] B", ["To do | A", "Done | B"]),
        ("## Task 1: Pay\n- A\n- B", ["Task 1: Pay | A", "Task 1: Pay | B"]),
        ("## Task 1: Pay\nCover:\n- cards\n## Task 2: Ship", ["Task 1: Pay", "Task 2: Ship"]),
        ("## Task 1: Pay\nWhy.\n\nSteps:\n1. A", ["Task 1: Pay › Steps | A"]),
        ("Step 1: Pay\nBy card.\n\nStep 2: Ship", ["Step 1: Pay", "Step 2: Ship"]),
        ("## Step 1: Pay\nHow.\n## Checks\n- [ ] A", ["Step 1: Pay", "Checks | A"]),
        ("## Changes\n### 1. `pay.py`\nHow.\n## Checks\n- A", ["Changes | 1. `pay.py`", "Checks | A"]),
        ("## Files\n### pay.py\nHow.\n### New\n- ship.py", ["Files | pay.py"]),
        ("## Add refunds\nHow.\n### Design\nSo.\n## Checks\n- A", ["Add refunds", "Checks | A"]),
        ("## Tasks\n### Refunds\nHow.\n## Checks\n- A", ["Tasks | Refunds", "Checks | A"]),
        ("# Plan\n## Context\nWhy.\n## Rückgabe\nWie.\n## Kasse\nSo.", ["Rückgabe", "Kasse"]),
        ("## 1. Overview\nWhy.\n## 2. Users\nWho.\n## 3. Features\n- A", ["3. Features | A"]),
        ("## Risks\n### 1. Fraud\nLikely.\n## Work\n- A", ["Work | A"]),
        ("# A bug\n## Description\nIt fails.\n## Expected behaviour\nIt works.\n## Logs\nNone.", []),
    ],
)
def test_what_is_to_be_done(text, expected):
    assert items(text) == expected


def test_a_heading_can_say_that_its_work_is_done():
    text = "## Done\n- A\n- [ ] B\n## Definition of done\n- [ ] C\n## Task 1: D (completed)\n## [x] E\n## [ ] F"
    assert [item.text for item in read_goal(text).open_items] == ["B", "C", "F"]
    assert read_goal(text).progress == (3, 6)


@pytest.mark.parametrize("step", ["**Step {}: {}**", "- [ ] **Step {}: {}**"])
def test_a_plan_of_tasks_and_steps_keeps_each_steps_code_with_it(step):
    def task(name):
        return (
            f"### Task {name}\n\n**Files:**\n- Modify: `pay.py`\n\n{step.format(1, 'Test')}\n\n"
            f"```python\ndef test():\n    # {name}\n```\n\n{step.format(2, 'Run')}\n\nExpected: FAIL\n\n"
        )

    goal = read_goal(f"# Shop plan\n\n**Goal:** Sell.\n\n{task('1: Pay')}{task('2: Ship')}")
    assert [(item.group, item.text.strip("*")) for item in goal.items] == [
        (f"Task {name}", text) for name in ("1: Pay", "2: Ship") for text in ("Step 1: Test", "Step 2: Run")
    ]
    assert re.search(r"Task 2: Ship.*pay\.py.*Step 1.*\n    # 2: Ship\n.*Step 2.*FAIL", goal.notes, re.S)


def test_todos_in_front_matter_are_the_checklist_and_the_plan_explains_them():
    todos = "  - id: a\n    content: 'Pay: by card'\n    status: completed\n  - id: b\n    content: Ship\n  - odd\n"
    goal = read_goal(f"---\nname: Shop\ntodos:\n{todos}---\n## 1. Pay\n## Steps\n- By card")
    assert [(item.text, item.status) for item in goal.items] == [("Pay: by card", "done"), ("Ship", "todo")]
    assert "- By card" in goal.notes
    assert items("---\ntodos:\n  - content: a: b: [\n---\n- Ship") == ["Ship"]


def test_prose_and_comments_stay_under_their_heading():
    goal = read_goal("## Pay\n- [ ] A\n## Ship\n### Abroad\n- [ ] B\n\nMind the duty.\n<!--\n- [ ] C\n-->")
    assert goal.notes == "## Ship\n\n### Abroad\n\nMind the duty.\n<!--\n- [ ] C\n-->"


def test_prose_after_a_forbidding_heading_has_ended_is_set_off_from_it():
    assert read_goal("- A\n\n**Non-goals**\n- B\n\n---\nRun it.").notes == "**Non-goals**\n\n- B\n\n---\n\nRun it."


def test_a_long_heading_is_cut_in_the_group_and_whole_in_the_notes():
    goal = read_goal(f"## {'word ' * 1000}end\n- A")
    assert len(goal.items[0].group) <= 120 and goal.notes.endswith("word end")


LINES = [
    *(*FORMS, "# {}", "#### {}", "{}\n===", "## Task 1: {}", "### 2. {}", "## Phase 1: {}", "## Add {}", "## [x] {}"),
    *("**Step 1:** {}", "Step 2: {}", "## Out of scope ({})", "Files ({}):", "## Notes: {}", "## Done ({})"),
    *("- {}", "- {}", "- [ ] {}", "1. [x] {}", "  - {}", "  - [ ] {}", "- {}:", "- Later: {}", "- [-] {}", "  {}"),
    *("{}", "{}.", "> {}", "```\n{}\n```", "  ~~~{}", "<!-- {} -->", "- <!-- {}", "| {} |", "", "", "", "---", "#"),
    *("## " + "long " * 30 + "{}", "a sentence " * 9 + "{}:", "- [ ] a (check: `{}`)", "## Checklist", "## Tasks"),
    *("Non-goals ({})", "Tasks ({})"),
]


def random_file(seed):
    chance = random.Random(seed)
    forms = chance.choices(chance.sample(LINES, chance.randint(2, len(LINES))), k=chance.randint(1, 25))
    return "\n".join(form.format(f"w{number}w") for number, form in enumerate(forms))


def test_no_word_is_lost_and_what_was_read_survives_an_edit():
    for text in map(random_file, range(1500)):
        goal = read_goal(text)
        written = write_goal(goal)
        assert not set(re.findall(r"w\d+w", text)) - set(re.findall(r"w\d+w", written)), text
        in_items = Counter(re.findall(r"w\d+w", " ".join(item.text for item in goal.items)))
        assert set(in_items.values()) <= {1}, text
        assert [item.group for item in read_goal(written, as_written=True).items] == [
            item.group for item in goal.items
        ], text
        assert revise(goal, goal, written) == goal, text

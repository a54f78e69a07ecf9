import random
import sys
import tracemalloc
from dataclasses import replace

import pytest

from goals import Goal, GoalError, Item
from goals.goal import MAX_ITEMS
from goals.markdown import read_goal, write_goal
from goals.revision import revise

WORDS = ["migrate", "module", "logging", "update", "tests", "billing", "export", "route", "schema", "cache"]
TEXTS = {
    "of few words": lambda n: " ".join(random.Random(n).choices(WORDS, k=14)),
    "long": lambda n: " ".join(random.Random(n).choices(WORDS, k=250)),
    "alike": lambda n: f"Migrate module {n} to the new API",
    "alike but for the middle": lambda n: f"{'word ' * 150}{n}{' more' * 150}",
    "without spaces": lambda n: "".join(map(chr, random.Random(n).sample(range(0x4E00, 0x9000), 200))),
}
SHAPES = {
    "headings": ("", "#\n"),
    "headings with nothing under them": ("", "## Notes\n"),
    "labels": ("", "Files:\n- a\n"),
    "a forbidden list": ("# Non-goals\n", "- [ ] a\n"),
    "one line of numbers": ("## ", "1."),
    "one line of emphasis": ("", "**a"),
    "one line of brackets": ("## Task 1", "(a"),
    "quotations": ("a\n", "> a\nb\n"),
    "blank lines": ("a", "\n"),
    "prose": ("", "a\n"),
    "details": ("- a\n", "  - b\n"),
    "a fence full of bullets": ("```\n", "- a\n"),
    "fences": ("", "```\n"),
    "comments": ("", "<!--\n"),
    "one line of bullets": ("", "- "),
}


def calls_made(work):
    """A measure of effort that does not depend on the machine."""
    count = 0

    def counted(*_):
        nonlocal count
        count += 1

    sys.setprofile(counted)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def goal_of(texts):
    return Goal("Work", tuple(Item(number, text) for number, text in enumerate(texts, 1)), next_id=len(texts) + 1)


@pytest.mark.parametrize("kind", TEXTS)
def test_a_full_checklist_that_is_reworded_and_reordered_keeps_its_ids(kind):
    shown = goal_of([TEXTS[kind](number) for number in range(MAX_ITEMS)])
    items = [replace(item, text=f"API: {item.text}") for item in random.Random(1).sample(shown.items, MAX_ITEMS)]
    edited = replace(shown, items=tuple(items))
    assert revise(shown, shown, write_goal(edited)) == edited


def test_comparing_two_items_takes_a_few_calls_however_long_they_are():
    shown = goal_of([TEXTS["long"](number) for number in range(MAX_ITEMS)])
    edited = write_goal(shown).replace("[ ] ", "[ ] API: ")
    assert calls_made(lambda: revise(shown, shown, edited)) < 10 * MAX_ITEMS**2


def test_items_that_are_all_the_same_keep_their_order():
    shown = goal_of(["Do the thing"] * MAX_ITEMS)
    assert revise(shown, shown, write_goal(shown).replace("thing", "things")) == goal_of(["Do the things"] * MAX_ITEMS)


def test_a_new_item_does_not_take_the_place_of_a_closer_one():
    shown = goal_of(["Write the parser"])
    assert [item.id for item in revise(shown, shown, "- Write the lexer\n- Write the parsers").items] == [2, 1]


def test_an_edit_and_the_agents_additions_together_keep_to_the_limit():
    shown = goal_of([f"Item {number}" for number in range(MAX_ITEMS - 1)])
    with pytest.raises(GoalError, match="500 items"):
        revise(shown.add("The agent's", by="agent"), shown, write_goal(shown.add("The user's")))


@pytest.mark.parametrize("line", ["- a\n", "- [ ] a\n", "1. a\n\n", "☐ a\n", "# h\n- a\n", "## Task 1\n"])
def test_reading_stops_at_the_first_item_too_many(line):
    def refuse():
        with pytest.raises(GoalError, match="500 items"):
            read_goal(line * 100_000)

    assert calls_made(refuse) < 6 * 100_000 * line.count("\n")


@pytest.mark.parametrize("shape", SHAPES)
def test_effort_and_memory_are_in_step_with_size(shape):
    start, unit = SHAPES[shape]
    text = start + unit * 10_000 + "end"
    assert calls_made(lambda: read_goal(text)) < 30 * len(text)
    tracemalloc.start()
    try:
        assert len(read_goal(text).items) <= 1
        assert tracemalloc.get_traced_memory()[1] < 50 * len(text)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "between",
    ["  ```\n  - x\n\n  ```", "  ```\n  - never closed", "````\n```\n- x\n````", "~~~\n```\n~~~", "<!--\n- x\n\n-->"],
)
def test_a_block_hides_its_own_bullets_and_no_others(between):
    assert [item.text for item in read_goal(f"- One\n{between}\n- Two").items] == ["One", "Two"]

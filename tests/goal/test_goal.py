import pytest

from goals import Goal, GoalError
from goals.markdown import read_goal, read_plan, write_goal, write_plan
from goals.revision import revise

THREE = Goal("Ship it").add("Write the parser").add("Test it", check="make test").add("Document it", by="agent")


def summary(goal):
    return [(item.text, item.status) for item in goal.items]


def test_ids_are_never_reused():
    assert [item.id for item in THREE.remove(3).add("Another").items] == [1, 2, 4]


def test_skipping_needs_a_reason_and_closes_the_item():
    with pytest.raises(GoalError, match="reason"):
        THREE.mark(1, "skipped", reason=" ")
    assert THREE.mark(1, "skipped", reason="Not needed").progress == (1, 3)


def test_an_unknown_item_names_the_known_ones():
    with pytest.raises(GoalError, match="1, 2, 3"):
        THREE.mark(9, "done")


@pytest.mark.parametrize(
    "text",
    [
        "- [x] One\n- [ ] Two\n",
        "\ufeff# Plan\r\n\r\n* [X] One  \r\n\r\n+ [ ] Two\r\n",
        "1. [x] One\r2) [ ] Two",
        "-[x]One\n-[]Two",
        "[x] One\n[ ] Two",
        "- [x] One\n\t- [ ] Two",
        "    - [x] One\n    - [ ] Two",
        "---\ntags:\n  - work\n---\n- [x] One\n- [ ] Two",
        "☑ One\n☐ Two",
        "-\u00a0[x]\u00a0One\n•\u00a0[\u00a0]\u00a0Two",
        "- [x] One\n- Two\n- [ ]\n",
        "<!-- - [ ] Hidden -->\n- [x] One\n\n```\n- [ ] Example\n```\n\n---\n- [ ] Two",
    ],
)
def test_checklists_as_people_write_them(text):
    assert summary(read_goal(text)) == [("One", "done"), ("Two", "todo")]


def test_a_list_without_boxes_is_a_checklist():
    assert summary(read_goal("1. One\n2. [a link](x)")) == [("One", "todo"), ("[a link](x)", "todo")]


def test_details_stay_with_their_item_and_prose_becomes_notes():
    goal = read_goal("Keep the API.\n\n- [ ] Port the\n  parser\n  - dates too\n\nMind Windows.\n- no symlinks")
    assert summary(goal) == [("Port the parser – dates too", "todo")]
    assert goal.notes == "Keep the API.\n\nMind Windows.\n- no symlinks"


def test_a_list_in_front_matter_is_no_checklist():
    assert summary(read_goal("---\ntags:\n  - work\n---\n- One")) == [("One", "todo")]


def test_an_item_may_start_like_a_heading_or_a_quotation():
    assert [item.text for item in read_goal("- # of rows\n- > 5 users").items] == ["# of rows", "> 5 users"]


@pytest.mark.parametrize(
    "text", ["- [ ] Port it (check: `make test`)\n  (see `a`)", "- [ ] Port it (see `a`)\n  (check: `make\n  test`)"]
)
def test_a_check_counts_on_any_line_of_its_item(text):
    assert [(item.text, item.check) for item in read_goal(text).items] == [("Port it (see `a`)", "make test")]


def test_a_written_goal_reads_back():
    goal = Goal("Do this:\n\n- [ ] not an item").add("A", check="echo `date`").add("B").add("C").note("- [ ] nor this")
    goal = goal.mark(2, "doing").mark(3, "skipped", reason="Later (maybe)")
    assert read_goal(write_goal(goal), as_written=True) == goal


def test_a_plan_reads_back_without_its_own_lists_becoming_steps():
    assert read_plan(write_plan("# Idea\n\n- a point", ["One", "Two"])) == ("# Idea\n\n- a point", ["One", "Two"])


def test_an_edit_keeps_what_the_agent_did_meanwhile():
    current = THREE.mark(1, "done").add("Tidy up", by="agent").note("Found a bug")
    edited = "- [ ] Brand new\n- [x] Document it well\n- [ ] Write the parser\n\n## Notes\n\nMine"
    goal = revise(current, THREE, edited)
    assert [(item.id, item.text, item.status) for item in goal.items] == [
        (5, "Brand new", "todo"),
        (3, "Document it well", "done"),
        (1, "Write the parser", "done"),
        (4, "Tidy up", "todo"),
    ]
    assert (goal.objective, goal.notes) == ("Ship it", "Mine\nFound a bug")

"""Groups as they are shown and edited."""

from goals import Goal
from goals.markdown import read_goal, read_plan, write_goal, write_numbered, write_plan
from goals.revision import revise

SHOP = read_goal("> Sell\n## Pay\n- [ ] Test it\n- [ ] Take cards\n## Ship\n- [ ] Test it").add("Tidy up")


def edited(old, new, current=SHOP):
    assert old in write_goal(SHOP)
    return revise(current, SHOP, write_goal(SHOP).replace(old, new))


def places(goal):
    return [(item.id, item.group) for item in goal.items]


def test_the_agent_sees_the_group_of_whichever_items_it_is_shown():
    assert write_numbered(SHOP.items[1:]) == "## Pay\n  2. [ ] Take cards\n## Ship\n  3. [ ] Test it\n\n4. [ ] Tidy up"


def test_a_moved_item_keeps_its_group_and_reads_back():
    goal = SHOP.move(3, 1).move(4, 0)
    assert places(goal) == [(4, ""), (1, "Pay"), (3, "Ship"), (2, "Pay")]
    assert [item.group for item in read_goal(write_goal(goal), as_written=True).items] == ["", "Pay", "Ship", "Pay"]
    assert read_goal(write_goal(SHOP), as_written=True) == SHOP


def test_removing_a_step_leaves_its_twin_with_its_own_progress():
    goal = edited("- [ ] Test it\n- [ ] Take", "- [ ] Take", current=SHOP.mark(1, "done"))
    assert places(goal) == [(2, "Pay"), (3, "Ship"), (4, "")] and goal.item(3).open


def test_a_reworded_step_is_matched_in_its_own_group():
    text = "### Pay\n- [ ] Take cards\n### Ship\n- [ ] Test it well"
    assert places(revise(SHOP, SHOP, text)) == [(2, "Pay"), (3, "Ship")]


def test_an_edit_renames_groups_and_moves_items_between_them():
    assert places(edited("### Pay", "### Till")) == [(1, "Till"), (2, "Till"), (3, "Ship"), (4, "")]
    assert places(edited("## Checklist\n\n- [ ] Tidy", "- [ ] Tidy"))[-1] == (4, "Ship")
    assert places(edited("## Notes", "### Extra\n- Wrap it\n\n## Notes"))[-1] == (5, "Extra")


def test_a_group_goes_with_its_last_item():
    goal = edited("### Ship\n\n- [ ] Test it", "### Task 2: Ship")
    assert (places(goal), goal.notes) == ([(1, "Pay"), (2, "Pay"), (4, "")], "")


def test_an_edit_can_put_items_out_of_scope():
    goal = edited("### Ship", "### Out of scope")
    assert ([item.id for item in goal.items], goal.notes) == ([1, 2, 4], "### Out of scope\n\n- [ ] Test it")


def test_a_program_that_knows_no_groups_leaves_them_alone():
    shown = Goal("Sell").add("Test it").add("Take cards").add("Test it").add("Tidy up")
    assert revise(SHOP, shown, write_goal(shown).replace("[ ] Take", "[x] Take")) == SHOP.mark(2, "done")


def test_headings_and_prose_among_a_plans_steps_are_kept():
    text = write_plan("Idea", ["One"]) + "### Pay\n- [ ] Test it\n### Ship\n- [ ] Test it\n### Non-goals\n- [ ] Coupons"
    assert read_plan(text) == ("Idea\n\n### Non-goals\n\n- [ ] Coupons", ["One", "Pay: Test it", "Ship: Test it"])

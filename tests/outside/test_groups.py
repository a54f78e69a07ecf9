"""An outside agent's plan, where the same step stands under two headings."""

import pytest

CHECKLIST = "## Pay\n- [ ] Test it\n## Ship\n- [ ] Test it"


@pytest.mark.parametrize(
    "plan, done",
    [
        ({"Test it": "completed"}, 1),
        ({"2. Test it": "completed"}, 2),
        ({"Ship: Test it": "completed"}, 2),
        ({"Test it": "pending", "Test it.": "completed"}, 2),
    ],
)
def test_an_entry_closes_only_the_step_that_it_means(stage, plan, done):
    skip = f"Item {3 - done}: skipped, because it is late"
    task = stage.rest(stage.play([("plan", plan), ("say", skip)], checklist=CHECKLIST))
    assert {item.id: item.status for item in task.goal.items} == {done: "done", 3 - done: "skipped"}

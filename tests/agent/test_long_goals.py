"""What the model is sent for a change grows with the change, and not with the Goal."""

from tests.support.scripts import ask, finish, use

ITEMS = tuple(f"Move module {number} to the new API" for number in range(1, 301))


def test_its_own_tick_is_answered_with_the_next_few_items_and_any_new_ones(project):
    script = project.model.script(use("goal_update", done=[1], add=["Tidy up"]), ask())
    project.rest(project.start(script, items=ITEMS), "needs_input")
    (result,) = script.seen[1].results
    assert "2. [ ] Move module 2 " in result and "301. [ ] Tidy up" in result and "289 more" in result
    assert len(result) < 1000


def test_the_users_changes_are_sent_alone_unless_they_reorder_the_list(project):
    script = project.model.script(ask(), ask(), ask(), finish())
    task = project.rest(project.start(script, items=ITEMS), "needs_input")
    project.client.change_item(task.id, 7, status="done")
    project.client.remove_item(task.id, 9)
    project.client.add_note(task.id, "Mind the cache")
    project.client.continue_(task.id)
    project.rest(task, "needs_input")
    news = script.seen[1].body["messages"][-1]["content"]
    assert all(part in news for part in ("7. [x] Move module 7", "Removed items:\n9", "Mind the cache"))
    assert len(news) < 300

    project.client.change_item(task.id, 300, position=0)
    project.client.continue_(task.id)
    project.rest(task, "needs_input")
    assert "Checklist:\n300. [ ]" in script.seen[2].body["messages"][-1]["content"]

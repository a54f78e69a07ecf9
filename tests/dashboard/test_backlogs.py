"""A list in the composer, an item that is split off, and waiting for several tasks."""

import pytest

from tests.support.dashboard import dashboard
from tests.support.scripts import ask, finish, write


@pytest.fixture
def pasted(project):
    pay, ship = project.model.script(ask()), project.model.script(ask())
    return f"Open the shop\n\n- [x] Old [/b]\n- [ ] {pay.prompt}\n  - [ ] Cards\n- [ ] {ship.prompt} list[int]"


async def preview(user, text):
    await user.press("n")
    await user.paste(text)
    await user.sees("each of the 2 open items")
    await user.press("ctrl+l")


async def test_a_pasted_list_starts_a_task_for_each_new_item(project, pasted):
    async with dashboard(project, (80, 24)) as user:
        await preview(user, pasted)
        await user.sees("Start 2 tasks", "list[int]", "Skipped: done", "Old [/b]")
        assert not project.client.tasks()
        await user.press("y")
        await user.is_told("Started 2 tasks")
        assert [len(task.goal.items) for task in project.client.tasks()] == [1, 0]
        project.client.discard(project.client.tasks()[0].id)
        await preview(user, pasted)
        await user.sees("Nothing new to start", "Skipped: already started", "Discarded too")
        await user.press("a")
        await user.sees("Start 1 task")
        await user.press("y")
        await user.is_told("Started 1 task")
    assert len(project.client.tasks()) == 2


async def test_or_it_is_one_tasks_checklist(project, pasted):
    project.model.side["step"] = lambda seen: ask()
    async with dashboard(project) as user:
        await preview(user, pasted)
        await user.sees("One task, with a checklist")
        await user.press("c")
        (task,) = await user.until(project.client.tasks)
    assert (task.goal.objective, task.goal.progress) == ("Open the shop", (1, 4))


async def test_a_refusal_keeps_the_list(project, pasted):
    async with dashboard(project) as user:
        await user.press("n")
        await user.paste(pasted + "\n- [ ] More" * 500)
        await user.sees("500+ open items")
        await user.press("ctrl+l")
        await user.sees("at most 500 open items")
        await user.press("escape")
        await user.sees("New task", "- [ ] More")


@pytest.mark.parametrize("key, waits", [("B", False), ("Y", True)])
async def test_an_item_is_split_off_and_taken_back(project, key, waits):
    item = project.model.script(ask()).prompt
    task = project.rest(project.start(project.model.script(ask()), items=(item,)), "needs_input")
    async with dashboard(project) as user:
        await user.press("g", key)
        await user.is_told("Split off as task")
        new = project.client.tasks()[1]
        await user.sees(f"→ Split off as task {new.id}")
        await user.press("u")
        await user.is_told("The item is back")
    assert (new.title, new.after == task.id) == (item, waits)
    assert [each.goal for each in project.client.tasks()] == [task.goal]


async def test_the_composer_names_several_tasks_to_wait_for(project):
    a, b = (project.done(write(name), finish()) for name in "ab")
    async with dashboard(project) as user:
        await user.press("n", *"Last", "ctrl+o")
        for task, chosen in ((a, [a]), (b, [a, b]), (a, [b]), (a, [b, a])):
            user.app.screen.query_one("TaskPicker").focus()
            await user.press("enter", *["down"] * ([a, b].index(task) + 1), "enter")
            await user.sees(f"after {' '.join(each.id for each in chosen)}")
        await user.press("ctrl+o", "enter")
        await user.until(lambda: project.client.tasks()[2:])
    assert project.client.tasks()[2].depends_on == (b.id, a.id)

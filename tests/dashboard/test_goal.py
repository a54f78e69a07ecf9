"""Editing the Goal."""

import pytest

from tests.support.dashboard import dashboard
from tests.support.scripts import ask


@pytest.fixture
def goal(project):
    task = project.rest(project.start(project.model.script(ask()), items=("One", "Two")), "needs_input")
    return lambda: project.client.task(task.id).goal


async def test_items_are_edited_in_place(project, goal):
    async with dashboard(project, (80, 24)) as user:
        await user.press("g", "space")
        await user.sees("✓ One")
        await user.press("plus", *"Three", "enter")
        await user.sees("○ Three")
        await user.no_longer_sees("New item")
        await user.press("k", "enter", "!", "enter")
        await user.sees("○ Two!")
        await user.no_longer_sees("─ Item")
        await user.press("dollar_sign", *"true", "enter")
        await user.sees("$ true")
        await user.no_longer_sees("The item's check")
        await user.press("K")
        await user.until(lambda: goal().items[0].text == "Two!")
        await user.press("end", "enter", *"Mind", "enter")
        await user.until(lambda: goal().notes == "Mind")
    assert [(item.text, item.status) for item in goal().items] == [("Two!", "todo"), ("One", "done"), ("Three", "todo")]


async def test_a_removed_item_comes_back_where_it_was(project, goal):
    async with dashboard(project) as user:
        await user.press("g", "minus")
        await user.is_told("Removed the item")
        assert [item.text for item in goal().items] == ["Two"]
        await user.press("u")
        await user.is_told("The item is back")
    assert [item.text for item in goal().items] == ["One", "Two"]


async def test_the_whole_goal_is_edited_outside(project, goal, editor):
    editor("text.replace('[ ] Two', '[-] Two (skipped: out of scope)')")
    async with dashboard(project) as user:
        await user.press("g", "e")
        await user.sees("Skipped: out of scope")
    assert goal().items[1].status == "skipped"


async def test_groups_show_as_text_and_a_removed_item_comes_back_to_its_own(project):
    checklist = "## Pay [/b] list[int]\n- [-] Test it (skipped: later)\n## Ship\n- [ ] Test it"
    task = project.rest(project.start(project.model.script(ask()), checklist=checklist), "needs_input")
    async with dashboard(project) as user:
        await user.press("g")
        await user.sees("│ Pay [/b] list[int]")
        await user.press("minus")
        await user.is_told("Removed the item")
        await user.no_longer_sees("│ Pay [/b]")
        await user.press("u")
        await user.is_told("The item is back")
    assert [(item.group, item.reason) for item in project.client.task(task.id).goal.items] == [
        ("Pay [/b] list[int]", "later"),
        ("Ship", None),
    ]

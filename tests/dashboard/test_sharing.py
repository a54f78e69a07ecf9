"""Shared notes and `@@ID` in the dashboard."""

from tests.support.dashboard import dashboard
from tests.support.scripts import finish, use, write


def texts(project):
    return {note.key: note.text for note in project.client.shared_notes()}


async def test_a_note_is_written_read_and_deleted(project):
    project.done(use("shared_notes", key="[b]ports[/x]", text="Web on list[int]"), finish())
    async with dashboard(project) as user:
        await user.sees("notes", "write [b]ports[/x]: Web on list[int]")
        await user.command("Shared notes")
        await user.sees("Shared notes", "by task")
        await user.press("n", "enter", *"make", "enter")
        await user.sees("A note's key is 1 to 80 characters")
        await user.press("shift+tab", *"data", "enter", "enter")
        await user.sees("by you")
        assert texts(project) == {"[b]ports[/x]": "Web on list[int]", "data": "make"}
        for left in ("Web on list[int]", "No notes yet"):
            await user.press("x")
            await user.sees("cannot be undone")
            await user.press("y")
            await user.no_longer_sees("by you")
            await user.sees(left)
    assert texts(project) == {}


async def test_an_edit_over_a_note_that_changed_loses_neither_text(project):
    project.client.write_shared_note("ports", "Web")
    async with dashboard(project) as user:
        await user.command("Shared notes")
        await user.sees("by you")
        await user.press("enter", *" on 80")
        task = project.done(use("shared_notes", key="ports", text="Mail on 25", version=1), finish())
        await user.press("enter")
        await user.sees(f"Not saved: this note was written by task {task.id}", "Web on 80", "Mail on 25")
        assert texts(project) == {"ports": "Mail on 25"}
        project.client.delete_shared_note("ports")
        await user.press("enter")
        await user.sees("deleted meanwhile")
        await user.press("enter")
        await user.sees("by you")
    assert texts(project) == {"ports": "Web on 80\n\nMail on 25"}


async def test_a_task_is_completed_by_its_title_or_its_id(project):
    earlier = project.done(write("a.txt"), finish("It was the rounding"))
    project.client.rename(earlier.id, "Round the totals")
    project.client.merge(earlier.id)
    script = project.model.script(finish())
    async with dashboard(project) as user:
        await user.press("n")
        await user.paste(f"{script.prompt} ")
        await user.press(*"@@the total")
        await user.sees(f"▸ {earlier.id}  Round the totals · merged")
        await user.press("enter", "enter")
        await user.sees("nothing to land", "mention")
        await user.press("c", *f"@@{earlier.id[:3]}")
        await user.sees(f"▸ {earlier.id}")
        await user.press(*f"{earlier.id[3]} ", "enter")  # the later task has this id in its title
        await user.until(lambda: len(script.seen) == 2)
    assert project.client.tasks()[0].goal.objective == f"{script.prompt} @@{earlier.id}"
    assert script.seen[1].text.count("It was the rounding") == 2

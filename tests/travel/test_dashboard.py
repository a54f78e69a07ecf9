from tests.support.dashboard import dashboard
from tests.support.scripts import ask, finish, write


async def test_marked_tasks_are_exported_and_then_imported(project, there):
    project.done(write("a.txt"), write(".env"), finish())
    project.rest(project.start(project.model.script(ask("Is [b]this[/b] it?"))), "needs_input")
    async with dashboard(project) as user:
        await user.press("home", "space", "G", "space", "X")
        await user.sees("Copies 2 tasks")
        await user.paste("~/out")
        await user.press("enter")
        await user.sees("Exported", "Its ignored files stayed behind: .env")
    async with dashboard(there) as user:
        await user.press("i")
        await user.sees("Nothing runs until")
        await user.paste("../../user/ou")
        await user.press("enter")
        await user.is_told("Check the path")
        await user.press("i")
        await user.sees("../../user/ou")
        await user.press("end", "t", "enter")
        await user.sees("╭─ Imported", "esc Close")  # the transcript may say so first
        await user.press("escape")
        await user.sees("Is [b]this[/b] it?")
    assert [task.state for task in there.client.tasks()] == ["done", "needs_input"]

"""A pull request, from the dialog that opens it to its merge."""

from tests.supervisor.merging.helpers import wrote
from tests.support.dashboard import dashboard


async def test_a_task_is_published_with_consent_and_its_row_follows_github(project, github):
    project.commit({"mine.txt": "x\n"}, "My [bold]draft")
    task = wrote(project, {"new.txt": "x\n"})
    async with dashboard(project, (80, 24)) as user:
        await user.sees("TO REVIEW 1")
        await user.press("j", "P")
        await user.sees("○ Draft")
        await user.press("d", "y")
        await user.sees("My [bold]draft", "y Publish anyway")
        await user.press("y")
        await user.sees("ON GITHUB 1", "#1 draft")
        await user.press("A")
        await user.is_told("No task is ready")

        github.pulls[0].check()
        await user.press("ctrl+r")
        await user.sees("NEEDS YOU 1", "✗ checks", "P Publish", "▌ CI failed")
        for key in ("m", "x"):
            await user.press(key)
            await user.sees("#1 stays open on GitHub")
            await user.press("escape")
        github.pulls[0].merge()
        await user.press("ctrl+r")
        await user.until(lambda: project.client.task(task.id).state == "merged")
        await user.sees("#1 merged into main")
        assert "TO REVIEW" not in user.screen

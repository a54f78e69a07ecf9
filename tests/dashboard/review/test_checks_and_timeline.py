from agent_view.tui.panes.review.checks import ChecksPane
from agent_view.tui.panes.review.timeline import TimelinePane
from tests.support.project import eventually
from tests.support.scripts import finish, use, write


async def test_each_run_of_the_check_shows_its_output(project, opened):
    check = "test -e a.txt && echo '[/ok] fine' || { seq 9000; exit 1; }"
    task = project.done(finish(), write("a.txt"), finish(), check=check)
    async with opened(ChecksPane(project.client), task) as user:
        await user.sees("✓ Verified", "✓ passed", "✗ failed", "on earlier files", "  [/ok] fine")
        await user.press("j")
        await user.until(lambda: "  [/ok] fine" not in user.screen)
        await user.press("enter")
        await user.sees("8999", "Close")


async def test_claims_loose_ends_and_conflicts_are_told_plainly(project, opened):
    project.commit({"tests/test_a.py": "assert 1\n"})
    rival = project.done(write("one.txt", "theirs\n"), finish())
    skip = use("goal_update", skip=[1], reason="No time")
    task = project.done(write("one.txt", "ours\n"), write("tests/test_a.py"), skip, finish(), items=("Polish",))
    eventually(lambda: project.client.task(task.id).conflicts)
    async with opened(ChecksPane(project.client), project.client.task(task.id)) as user:
        await user.sees("○ Claimed", "Skipped: Polish", "No time", "existing tests: tests/test_a.py")
        await user.sees(f"Conflicts with “{rival.title}”", "in one.txt")


async def test_a_fork_starts_from_the_chosen_checkpoint(project, opened):
    task = project.done(write("a.txt"), write("b.txt"), finish())
    async with opened(TimelinePane(project.client), task) as user:
        await user.sees("write a.txt")
        await user.press("j", "f")
        (forked,) = await user.until(lambda: user.app.heard)
    assert [file.path for file in project.client.diff(forked.task_id).files] == ["a.txt"]

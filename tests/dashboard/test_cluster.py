"""The dashboard says where each task runs, and can send one to the cluster."""

from sessions.events import TaskList
from tests.support.dashboard import dashboard
from tests.support.made_teams import RUNNING, made


async def test_a_row_and_the_goal_name_the_worker(project):
    tasks = (
        made("placed", "On a worker", **RUNNING, on="cluster", node="build-worker-12.example.com/1a2b"),
        made("waiting", "Not yet placed", **RUNNING, on="cluster"),
        made("local", "At home", **RUNNING),
    )
    async with dashboard(project, (160, 45)) as user:
        user.app.main._take([TaskList(tasks=tasks)])
        await user.sees("@…orker-12/1a2b", "@cluster")
        assert user.screen.count("@") == 2
        user.app.main.list.select(tasks[1])
        await user.sees("On     cluster")


async def test_the_composer_offers_the_cluster_and_gives_back_a_task_that_it_cannot_take(project):
    async with dashboard(project, (120, 45)) as user:
        await user.press("n", *"Work", "ctrl+o")
        await user.sees("On  this machine")
        user.app.screen.query("Select").filter(".field").last().value = "cluster"
        await user.sees("on the cluster")
        await user.press("ctrl+o", "enter")
        await user.sees("No cluster is set up")
    assert not project.client.tasks()

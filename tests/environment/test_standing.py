"""Ready to merge holds only what would land. Anything else shows as what it is, with the next step."""

import pytest

from tests.supervisor.merging.helpers import hook, land, refused
from tests.supervisor.worktrees.helpers import put, trust
from tests.support.dashboard import dashboard
from tests.support.project import eventually
from tests.support.scripts import finish, use, write

WORK = write("one.txt", "agent\n")


def a_refusal(project):
    task = project.done(WORK, finish(), check="grep -q two two.txt")
    project.commit({"two.txt": "changed\n"})
    return refused(project, task).task


def an_earlier_refusal(project):
    task = a_refusal(project)
    land(project, project.done(write("other.txt"), finish()))
    eventually(lambda: project.client.task(task.id).refusal is None)
    return project.client.task(task.id)


def a_conflict(project):
    task = project.done(WORK, finish(), check="true")
    project.commit({"one.txt": "main\n"})
    return eventually(lambda: (now := project.client.task(task.id)).conflicts and now)


def no_change(project):
    return project.done(finish(), check="true")


def a_skipped_item(project):
    skip = use("goal_update", skip=[1], reason="No access")
    return project.done(WORK, skip, finish(), check="true", items=("Deploy",))


def no_check(project):
    return project.done(WORK, finish())


def ignored_source(project):
    return project.done(WORK, write("local/money.py"), finish(), check="true")


def a_lost_target(project):
    project.git("branch", "release")
    task = project.done(WORK, finish(), check="true", base="release")
    project.git("branch", "-D", "release")
    return project.client.task(task.id)


@pytest.mark.parametrize(
    "make, word, step, group",
    [
        (a_refusal, "refused", "merge {} --resolve", "NEEDS YOU"),
        (a_conflict, "conflict", "merge {} --resolve", "NEEDS YOU"),
        (no_change, "nothing to land", "discard {}", "NEEDS YOU"),
        (ignored_source, "left out", "continue {}", "NEEDS YOU"),
        (a_lost_target, "no target", "merge {} --into", "NEEDS YOU"),
        (a_skipped_item, "partly done", "show {}", "TO REVIEW"),
        (an_earlier_refusal, "was refused", "merge {}", "TO REVIEW"),
        (no_check, "claimed", "check {} COMMAND", "TO REVIEW"),
    ],
)
async def test_each_shows_as_what_it_is(project, make, word, step, group):
    task = make(project)
    assert task.state == "done" and not task.ready
    row = project.cli("list").stdout
    assert word in row and step.format(task.id) in row and "verified" not in row
    async with dashboard(project) as user:
        await user.sees(group, word)
        assert "READY TO MERGE" not in user.screen


def test_a_refusal_outlasts_a_restart_and_lapses_when_the_target_moves(lone):
    task = a_refusal(lone)
    lone.kill_supervisor()
    assert lone.client.task(task.id).refusal == task.refusal
    lone.commit({"two.txt": "two\n"})
    eventually(lambda: lone.client.task(task.id).refusal is None)
    assert not land(lone, task).failed_at_merge


@pytest.mark.parametrize("change", ["files", "check"])
def test_a_refusal_lapses_when_the_task_changes(project, change):
    task = a_refusal(project)
    put(task, "new.txt", "x\n") if change == "files" else project.client.check(task.id, "true")
    eventually(lambda: project.client.task(task.id).refusal is None)


def test_a_merge_that_was_refused_can_be_tried_again(project):
    task = project.done(WORK, finish(), check="true")
    veto = hook(project, "pre-commit", "echo not today; false")
    assert "not today" in refused(project, task).task.refusal
    veto.unlink()
    assert land(project, task).refusal is None


async def test_the_dashboard_gives_a_task_a_check_and_runs_it(project):
    task = no_check(project)
    async with dashboard(project) as user:
        await user.sees("claimed")
        await user.command("Change check")
        await user.paste("grep -q agent one.txt")
        await user.press("enter")
        await user.sees("READY TO MERGE")
        put(task, "one.txt", "broken\n")
        await user.command("Check")
        await user.sees("NEEDS YOU", "check failed")


async def test_the_dashboard_runs_the_set_up_again(project):
    no_check(project)
    trust(project, 'setup = "touch ~/set-up"')
    async with dashboard(project) as user:
        await user.sees("claimed")
        await user.press("ctrl+p", *"Set up again")
        await user.sees("Run the set-up in the task's worktree again")
        await user.press("enter")
        await user.until((project.folder / "user/set-up").exists)


async def test_the_dashboard_offers_init_until_the_file_is_there(project):
    project.commit({"Makefile": "test:\n\tsh total.sh\n", "total.sh": "total=1\n"})
    async with dashboard(project) as user:
        await user.sees("Set up repository")
        await user.command("Set up repository")
        await user.sees("make test", "Try them")
        await user.press("enter")
        await user.sees("runs a task's own code", "Wrote and trusted")
        await user.press("enter")
        await user.no_longer_sees("Set up")
    assert project.client.repository().commands == {"check": "make test"}

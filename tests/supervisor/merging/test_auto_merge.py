"""A task lands by itself only when nothing at all speaks against it. Otherwise it waits, and says why."""

import json
from pathlib import Path

import pytest

from sessions.client import AgentViewError
from sessions.events import Notice
from tests.supervisor.merging.helpers import Gate, hook, subjects
from tests.support.installs import Install
from tests.support.project import eventually, is_running
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import Turn, ask, finish, together, use, write

AUTO = {"auto_merge": True, "check": "true"}
WORK = (write("a.txt"), finish())


def start(project, *turns, **options):
    return project.start(project.model.script(*turns), **AUTO | options)


def held_in_its_merge(project):
    (gate := Gate(project)).shut()
    hook(project, "pre-commit", gate.line)
    task = start(project, *WORK)
    gate.reached()
    return task, gate


def test_an_ordinary_fix_has_landed_when_wait_returns(project):
    project.commit({"src/total.sh": "echo 1\n", "tests/test_old.sh": "true\n"})
    fix = together(write("src/total.sh", "echo 2\n"), write("tests/test_total.sh", 'test "$(sh src/total.sh)" = 2\n'))
    check = ("--check", "for test in tests/*.sh; do sh $test || exit 1; done", "--permissions", "full")
    done = project.cli("run", project.model.script(fix, finish()).prompt, "--auto-merge", "--wait", "--json", *check)
    assert (json.loads(done.stdout)["state"], project.read("src/total.sh")) == ("merged", "echo 2\n")


def test_a_weakened_test_waits_and_everything_says_why(project):
    project.commit({"tests/test_old.sh": "false\n"})
    task = project.done(write("tests/test_old.sh", "exit 0\nfalse\n"), finish(), **AUTO)
    assert task.verified and "tests/test_old.sh" in task.held
    assert all(task.held in project.cli(command, task.id).stdout for command in ("show", "logs"))
    assert "held" in project.cli("list").stdout
    assert not project.client.merge(task.id)[0].refusal


@pytest.mark.parametrize(
    ("turns", "options", "review", "why"),
    [
        ((use("goal_update", skip=[1], reason="Hard"), *WORK), {"items": ("Paint",)}, None, "skipped"),
        ((write("a.py"), finish()), {}, None, "proved nothing"),
        ((finish(),), {}, None, "nothing to land"),
        (WORK, {"review": True}, submit(finding()), "findings"),
        (WORK, {"review": True}, Turn("Fine"), "not been reviewed"),
    ],
)
def test_anything_short_of_ready_waits(project, turns, options, review, why):
    reviewer(project, review)
    assert why in project.rest(start(project, *turns, **options)).held
    assert len(subjects(project)) == 1


def test_a_review_that_passes_later_lets_it_land(project):
    reviewer(project, Turn(status=400, error="No"), submit())
    task = project.rest(start(project, *WORK, review=True))
    project.rest(project.client.review(task.id), "merged")


def test_what_cannot_land_by_itself_is_refused_at_dispatch(project):
    for options, why in (({"check": ""}, "needs a check"), ({"attempts": 2}, "alternatives")):
        with pytest.raises(AgentViewError, match=why):
            start(project, finish(), **options)
    project.git("switch", "--quiet", "--detach")
    with pytest.raises(AgentViewError, match="detached"):
        start(project, finish())
    assert not project.client.tasks()
    with pytest.raises(AgentViewError, match="no check"):
        project.client.auto_merge(project.done(*WORK).id)


def test_forks_and_retries_are_reviewed_but_do_not_land_by_themselves(project):
    reviewer(project, submit())
    task = project.rest(start(project, Turn(status=400, error="No"), *WORK, review=True), "failed")
    (sibling,) = project.client.retry(task.id, attempts=1)
    others = (project.rest(sibling), project.client.fork(task.id))
    assert [(other.auto_merge, other.reviewer) for other in others] == [(False, "scripted")] * 2
    Path(task.worktree, "b.txt").touch()
    assert "attempts" in project.rest(project.client.continue_(task.id)).held


def test_a_merge_that_was_taken_back_is_not_made_again_for_the_same_files(project):
    task = project.rest(start(project, *WORK, finish(), write("b.txt"), finish()), "merged")
    assert "taken back" in project.rest(project.client.unmerge(task.id)).held
    assert "taken back" in project.rest(project.client.continue_(task.id, "Look again")).held
    project.rest(project.client.continue_(task.id, "Add b"), "merged")


def test_a_follow_up_lands_by_itself_too(project):
    task = project.rest(start(project, *WORK, write("b.txt"), finish()), "merged")
    project.rest(project.client.continue_(task.id, "Add b"), "merged")
    assert len(subjects(project)) == 3


def test_a_refused_merge_is_not_tried_again_until_the_user_says_so(project):
    project.write({"a.txt": "mine\n"})
    task = project.rest(start(project, *WORK))
    assert "refused" in task.held
    (project.repo / "a.txt").unlink()
    project.commit({"other.txt": "x\n"})
    assert project.client.task(task.id).refusal is None and project.rest(task).held
    assert "(merged)" in project.cli("auto-merge", task.id).stderr


def test_turning_it_off_calls_off_its_merge(project):
    task, gate = held_in_its_merge(project)
    project.cli("auto-merge", task.id, "--off")
    gate.open()
    task = project.rest(task)
    assert (task.auto_merge, task.merging, task.ready, len(subjects(project))) == (False, None, True, 1)


def test_a_stopped_merge_stays_stopped_after_a_restart(lone):
    task, gate = held_in_its_merge(lone)
    lone.client.stop(task.id)
    gate.open()
    lone.kill_supervisor()
    assert lone.rest(task).held and len(subjects(lone)) == 1
    assert sum("Landing by itself" in notice.text for notice in lone.events(task, Notice)) == 1


def test_it_lands_once_after_a_crash_in_its_merge(lone):
    task, gate = held_in_its_merge(lone)
    lone.kill_supervisor()
    gate.open()
    lone.rest(task, "merged")
    assert len(subjects(lone)) == 2


def test_it_lands_after_a_crash_just_before_its_merge(lone):
    doomed = Install.of_this_code(lone.folder / "copy")
    doomed.edit("sessions/supervisor/merging/auto_merge.py", "self._queue.place(", "__import__('os')._exit(1); (")
    (gate := Gate(lone)).shut()
    options = ("--auto-merge", "--check", gate.line, "--permissions", "full")
    task_id = doomed.cli(lone, "run", lone.model.script(*WORK).prompt, *options).strip()
    pid = int(lone.client.home.pid.read_text())
    gate.open()
    eventually(lambda: not is_running(pid))
    assert lone.client.wait(task_id)[0].state == "merged"


@pytest.mark.parametrize("review", [False, True])
def test_hand_edits_land_by_themselves_only_once_reviewed(project, review):
    reviewer(project, submit())
    task = project.rest(start(project, write("a.txt"), ask(), finish(), review=review), "needs_input")
    project.client.stop(task.id)
    Path(task.worktree, "mine.txt").write_text("half an idea\n")
    task = project.rest(project.client.continue_(task.id), "merged" if review else "done")
    assert review or "edited by hand" in task.held

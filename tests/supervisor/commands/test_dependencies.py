"""A task that waits for several others never starts without the work of one."""

from pathlib import Path

import pytest

from sessions.client import AgentViewError
from tests.support.project import eventually
from tests.support.scripts import ask, finish, write


def finished(project, name, **options):
    """A follow-up of it stops at a question."""
    return project.done(write(name), finish(), ask(), **options)


def after(project, *others):
    *earlier, last = (other.id for other in others)
    return project.start(project.model.script(finish()), depends_on=tuple(earlier), after=last)


def land(project, *tasks):
    assert [result.refusal for result in project.client.merge(*(task.id for task in tasks))] == [None] * len(tasks)


def follow_up(project, task):
    project.rest(project.client.continue_(task.id, "More"), "needs_input")


def still_waits(project, task):
    project.done(finish())  # the scheduler has been past it
    return project.client.task(task.id).state == "queued"


def starts_with(project, task):
    return {path.name for path in Path(project.rest(task).worktree).glob("?")}


@pytest.fixture
def pair(project):
    return finished(project, "a"), finished(project, "b")


def test_it_waits_for_all_and_counts_each_once(project, pair):
    a, b = pair
    named = (word for other in (a, b, a) for word in ("--after", other.id))
    task = project.client.task(project.cli("run", project.model.script(finish()).prompt, *named).stdout.strip())
    assert (task.depends_on, task.after) == ((a.id, b.id), b.id)
    land(project, b)
    assert still_waits(project, task)
    land(project, a)
    assert starts_with(project, task) == {"a", "b"}


def test_one_that_will_never_merge_is_refused(project, pair):
    project.client.discard(pair[0].id)
    with pytest.raises(AgentViewError, match=f"{pair[0].id} will never merge"):
        project.start(project.model.script(finish()), depends_on=(pair[0].id,), after=pair[1].id)


def test_one_that_is_unmerged_is_waited_for_again(project, pair):
    a, b = pair
    task = after(project, a, b)
    land(project, a)
    project.client.unmerge(a.id)
    land(project, b)
    assert still_waits(project, task)
    land(project, a)
    assert starts_with(project, task) == {"a", "b"}


@pytest.mark.supervisors
@pytest.mark.parametrize("first", [0, 1])
def test_a_merge_counts_after_a_follow_up_and_a_restart(project, first):
    both = [finished(project, "a"), finished(project, "b")]
    task = after(project, *both)
    land(project, both[first])
    follow_up(project, both[first])
    project.kill_supervisor()
    assert len({project.client.task(task.id), project.client.task(task.id)}) == 1  # programs keep tasks in sets
    assert still_waits(project, task)
    land(project, both[1 - first])
    assert starts_with(project, task) == {"a", "b"}


def test_without_a_discarded_one_it_still_waits_for_the_rest(project, pair):
    a, b = pair
    task = after(project, a, b)
    project.client.discard(a.id)
    assert f"{a.id}, which was discarded" in project.rest(task, "failed").error
    assert project.client.continue_(task.id).depends_on == (b.id,)
    assert still_waits(project, task)
    land(project, b)
    assert starts_with(project, task) == {"b"}


def test_a_discard_names_those_that_wait_and_they_wait_again_once_all_is_restored(project, pair):
    a, b = pair
    task = after(project, a, b)
    assert project.client.preview_discard(a.id).dependants == (task.id,)
    assert f"{task.id} was to start after it" in project.cli("discard", a.id, status=1).stderr
    assert f"{task.id} was to start after it" in project.cli("discard", a.id, "--yes").stderr
    project.client.discard(b.id)
    project.rest(task, "failed")
    project.client.restore(a.id)
    assert project.client.task(task.id).state == "failed"
    project.client.restore(b.id)
    eventually(lambda: project.client.task(task.id).state == "queued")
    land(project, a, b)
    assert starts_with(project, task) == {"a", "b"}


def test_without_the_last_it_starts_from_the_merge_of_one_that_has_gone_on(project, pair):
    a, b = pair
    task = after(project, a, b)
    land(project, a)
    follow_up(project, a)
    project.client.discard(b.id)
    project.rest(task, "failed")
    assert starts_with(project, project.client.continue_(task.id)) == {"a"}


def test_a_restored_one_is_waited_for_again(project, pair):
    a, b = pair
    task = after(project, a, b)
    project.client.discard(a.id)
    project.rest(task, "failed")
    project.client.restore(a.id)
    project.client.continue_(task.id)
    land(project, b, a)
    assert starts_with(project, task) == {"a", "b"}


@pytest.fixture
def apart(project):
    project.git("branch", "release")
    return finished(project, "a", base="release"), finished(project, "b")


@pytest.mark.parametrize("brought", [True, False])
def test_work_that_landed_on_another_branch_stops_it(project, apart, brought):
    task = after(project, *apart)
    land(project, *apart)
    assert f"{apart[0].id}, which landed on release" in project.rest(task, "failed").error
    if brought:
        project.git("merge", "--no-edit", "release")
    assert starts_with(project, project.client.continue_(task.id)) == ({"a", "b"} if brought else {"b"})


@pytest.mark.parametrize("bring", [("merge", "--no-edit"), ("cherry-pick",)])
def test_work_that_was_brought_across_does_not(project, apart, bring):
    task = after(project, *apart)
    land(project, apart[0])
    project.commit({"other.txt": "x\n"})
    project.git(*bring, "release")
    land(project, apart[1])
    assert starts_with(project, task) == {"a", "b"}

"""Waiting tasks are stacked, checked once, and bisected if that fails."""

from pathlib import Path

import pytest

from sessions.events import CheckRan, Notice
from tests.supervisor.merging.helpers import Gate, hook, in_background, is_tidy, many, merge_all, subjects, wrote
from tests.supervisor.worktrees.helpers import trust
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, write

NAMES = [f"n{number}" for number in range(8)]


class Runs:
    """A check that notes which of the tasks' files each run saw."""

    def __init__(self, project, condition="true"):
        self._log = project.folder / "runs"
        self.check = f"echo $(ls | grep '^n') >> {self._log}; {condition}"

    def taken(self):
        lines = self._log.read_text().splitlines()
        self._log.unlink()
        return [line.split() for line in lines]


def counted(project, names, condition="true"):
    runs = Runs(project, condition)
    tasks = many(project, names, check=runs.check)
    runs.taken()
    return tasks, runs


def landed(project):
    return [name for name in project.git("ls-tree", "--name-only", "main").split() if name.startswith("n")]


@pytest.mark.parametrize("strategy", ["squash", "merge", "rebase"])
def test_one_run_lands_them_all_and_each_can_be_taken_back_alone(project, strategy):
    tasks, runs = counted(project, NAMES[:3])
    assert merge_all(project, tasks, strategy=strategy) == [None] * 3
    assert runs.taken() == [NAMES[:3]]
    assert subjects(project)[:3] == [task.title for task in reversed(tasks)]
    assert is_tidy(project)
    for task in tasks:
        ran = project.events(task, CheckRan)[-1]
        assert (ran.purpose, ran.tree) == ("merge", project.git("rev-parse", "main^{tree}"))
        assert project.client.output(task.id, ran.output) == ""
    assert "in a batch of 3" in project.events(tasks[0], Notice)[-1].text
    project.client.unmerge(tasks[1].id)
    assert landed(project) == ["n0", "n2"]


def test_the_task_that_breaks_it_is_named_and_the_rest_land(project):
    bad = 4
    tasks, runs = counted(project, NAMES, f"! test -e n0 -a -e n{bad}")
    start = project.git("rev-parse", "main")
    refusals = merge_all(project, tasks)
    assert [number for number, refusal in enumerate(refusals) if refusal] == [bad]
    assert refusals[bad].startswith("It broke the batch.")
    assert project.client.task(tasks[bad].id).refusal == refusals[bad]  # though the target has moved since
    assert landed(project) == [name for name in NAMES if name != f"n{bad}"]
    seen = runs.taken()
    assert len(seen) <= 5
    moves = project.git("reflog", "--format=%H", "main").split()
    seen.append(["n0"])  # verified when it finished
    for commit in moves[: moves.index(start)]:
        assert [name for name in project.git("ls-tree", "--name-only", commit).split() if name in NAMES] in seen
    assert [task.id for task in tasks if not project.events(task, CheckRan)[-1].passed] == [tasks[bad].id]


def test_a_target_that_already_fails_is_not_put_down_to_the_tasks(project):
    tasks, runs = counted(project, NAMES[:3], "test ! -e broken")
    project.commit({"broken": "x\n"})
    assert all(refusal.startswith("main fails without it too.") for refusal in merge_all(project, tasks))
    assert runs.taken()[2:] == [[], ["n1"], ["n2"]]


def test_a_target_that_fails_one_check_is_no_excuse_for_failing_another(project):
    tasks = many(project, NAMES[:2], check="test ! -e broken")
    tasks.append(wrote(project, {"n2": "x\n"}, check="! test -e n2 -a -e broken"))
    project.commit({"broken": "x\n"})
    assert ["without it too" in refusal for refusal in merge_all(project, tasks)] == [True, True, False]


def test_a_task_is_not_blamed_for_an_unchecked_one_ahead_of_it(project):
    tasks = [wrote(project, {"n0": "x\n"}), wrote(project, {"n1": "x\n"}, check="test ! -e n0")]
    assert merge_all(project, tasks)[1].startswith("main fails without it too.")


def test_a_pass_with_other_variables_does_not_undo_a_failure(project):
    trust(project, 'setup = "true"')
    check = 'test "$MODE" = lax -o ! -e n2'
    tasks = []
    for name, mode in zip(NAMES, ["strict", "strict", "lax", "strict"], strict=False):
        project.env["MODE"] = mode
        tasks.append(wrote(project, {name: "x\n"}, check=check))
    assert [bool(refusal) for refusal in merge_all(project, tasks)] == [False, False, True, False]


def test_a_forks_check_does_not_look_at_its_sources_worktree(project):
    source = wrote(project, {"n0": "x\n"})
    project.client.check(source.id, f"test ! -e {source.worktree}/bad")
    fork = project.client.fork(source.id)
    Path(fork.worktree, "bad").write_text("x\n")
    assert [bool(refusal) for refusal in merge_all(project, [source, fork])] == [False, True]


def test_nor_does_a_retrys(project):
    source = project.rest(project.start(project.model.script(write("n0"), ask())), "needs_input")
    project.client.check(source.id, f"test -e {source.worktree}/n0")
    project.client.stop(source.id)
    (sibling,) = project.client.retry(source.id, attempts=1)
    assert sibling.check == f"test -e {sibling.worktree}/n0"


def test_each_distinct_check_runs_on_the_top(project):
    first = wrote(project, {"n0": "x\n"}, check="test ! -e n2")
    rest = [wrote(project, {"n1": "x\n"}, check="true"), wrote(project, {"n2": "x\n"})]
    refusals = merge_all(project, [first, *rest])
    assert (refusals[:2], landed(project)) == ([None, None], ["n0", "n1"])
    assert f"Task {first.id}'s check fails" in refusals[2]


def test_one_by_one_checks_every_commit(project):
    tasks, runs = counted(project, NAMES[:4], "test ! -e n0 -o ! -e n1 -o -e n3")
    results = project.cli("merge", "--one-by-one", *(task.id for task in tasks), status=1)
    assert f"{tasks[1].id} was not merged" in results.stderr
    assert runs.taken() == [["n0", "n1"], ["n0", "n2"], ["n0", "n2", "n3"]]


def test_a_conflict_with_a_task_that_is_refused_is_no_conflict(project):
    check = "! test -e n0 -a -e n1"
    tasks = many(project, ["n0", {"n1": "x\n", "one.txt": "first\n"}, {"one.txt": "second\n"}], check=check)
    assert [bool(refusal) for refusal in merge_all(project, tasks)] == [False, True, False]
    assert project.read("one.txt") == "second\n"


def test_what_stands_in_one_tasks_way_holds_up_no_other(project):
    markers = "<<<<<<< a\n=======\n>>>>>>> b\n"
    tasks = many(project, ["n0", {"one.txt": "agent\n"}, {"n1": markers}, {}, "n2", "n0"])
    project.write({"one.txt": "mine\n"})
    done = project.cli("merge", *(task.id for task in tasks), status=1).stderr.splitlines()
    expected = ["Merged", "uncommitted work", "markers remain", "nothing to land", "Merged", "already had all"]
    assert [part in line for part, line in zip(expected, done, strict=True)] == [True] * 6
    assert project.git("rev-parse", "--short=8", "main") not in done[-1]
    assert (landed(project), project.read("one.txt")) == (["n0", "n2"], "mine\n")


def test_the_tasks_show_where_they_stand(project):
    gate = Gate(project)
    tasks = many(
        project, NAMES[:4], check=f"if test -e n2 -a -e n1 -a ! -e n3; then {gate.line}; fi; ! test -e n0 -a -e n3"
    )
    gate.shut()
    merge = in_background(merge_all, project, tasks)
    gate.reached()
    places = [project.client.task(task.id).batch for task in tasks]
    assert [place.stage for place in places] == ["passed", "passed", "checking", "waiting"]
    assert [(place.number, place.size, place.bisecting) for place in places] == [(n, 4, True) for n in (1, 2, 3, 4)]
    gate.open()
    merge.result(120)
    assert [project.client.task(task.id).batch for task in tasks] == [None] * 4


def test_a_hooks_changes_and_refusals_stay_with_their_own_task(project):
    runs = Runs(project)
    tasks = many(project, [{"n0": "untidy\n"}, {"n1": "TODO\n"}, "n2"], check=runs.check)
    hook(project, "pre-commit", "sed -i s/untidy/tidy/ n0; git add --all; ! grep -s TODO n1")
    assert [bool(refusal) for refusal in merge_all(project, tasks)] == [False, True, False]
    assert project.git("log", "-2", "--format=", "--name-only").split() == ["n2", "n0"]
    assert project.read("n0") == "tidy\n"
    assert project.events(tasks[2], CheckRan)[-1].tree == project.git("rev-parse", "main^{tree}")


def test_a_hook_that_breaks_one_task_refuses_that_one(project):
    tasks = many(project, NAMES[:3], check="! grep -s spoilt n1")
    hook(project, "pre-commit", "if test -e n1; then echo spoilt > n1; git add n1; fi")
    assert [bool(refusal) for refusal in merge_all(project, tasks)] == [False, True, False]
    assert landed(project) == ["n0", "n2"]


def test_a_hooks_complaint_goes_to_the_agent(project):
    script = project.model.script(write("n0", "TODO\n"), finish(), write("n0", "done\n"), finish())
    task = project.rest(project.start(script))
    hook(project, "pre-commit", "grep -q TODO n0 || exit 0; echo rule $((40 + 2)); exit 1")
    assert merge_all(project, [task], resolve=True) == [None]
    assert "rule 42" in script.seen[2].text


def changelog_tasks(project, count, first_resolution):
    project.commit({"CHANGES": "Changes\n"})
    keep_both = [shell("sed -i '/^[<=>|]\\{7\\}/d' CHANGES"), finish()]
    turns = [[write("CHANGES", f"Changes\nFeature {number}\n"), finish()] for number in range(count)]
    turns[1] += first_resolution
    scripts = [project.model.script(*own, *keep_both) for own in turns]
    return [project.rest(project.start(script)) for script in scripts], scripts


def test_conflicts_are_handed_back_one_at_a_time(project):
    gate = Gate(project)
    tasks, scripts = changelog_tasks(project, 4, [shell(gate.line)])
    gate.shut()
    merge = in_background(merge_all, project, tasks, resolve=True)
    gate.reached()
    eventually(lambda: tasks[1].id in project.client.task(tasks[3].id).activity)
    gate.open()
    assert merge.result(120) == [None] * 4
    assert [len(script.seen) for script in scripts] == [2, 5, 4, 4]
    assert project.read("CHANGES").count("Feature") == 4


def test_an_agent_that_asks_holds_up_no_other_conflict(project):
    tasks, _ = changelog_tasks(project, 3, [ask("Which first?")])
    assert [bool(refusal) for refusal in merge_all(project, tasks, resolve=True)] == [False, True, False]
    project.client.stop(tasks[1].id)


def test_a_conflicts_preview_counts_no_markers(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.commit({"one.txt": "user\n"})
    (file,) = project.client.preview_merge(task.id).files
    assert (file.added, file.removed) == (1, 1)


def test_many_tasks_are_put_away_after_the_call_returns(project):
    tasks = many(project, [f"n{number}" for number in range(11)])
    assert merge_all(project, tasks) == [None] * 11
    project.client.unmerge(tasks[-1].id)
    eventually(lambda: [Path(task.worktree).exists() for task in tasks] == [False] * 10 + [True])
    assert Path(tasks[-1].worktree, "n10").exists()

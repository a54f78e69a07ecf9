"""Conflicts are known before anyone merges."""

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from sessions.task import Conflict
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging.forecast import Forecaster, ref_marks
from tests.supervisor.merging.helpers import Gate, in_background, land, program, wrote
from tests.support.project import Project, eventually
from tests.support.scripts import finish, shell, write

LINES = "".join(f"line {number}\n" for number in range(20))


def comes_to(project, task, *conflicts):
    expected = tuple(Conflict(other, tuple(files)) for other, *files in conflicts)
    eventually(lambda: project.client.task(task.id).conflicts == expected)


def test_the_forecast_follows_the_target(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.commit({"one.txt": "user\n"})
    comes_to(project, task, ("main", "one.txt"))
    project.git("reset", "--hard", "HEAD~")
    project.git("pack-refs", "--all")
    comes_to(project, task)


def test_only_tasks_that_truly_clash_are_named(project):
    project.commit({"long.txt": LINES})
    edits = [("line 1\n", "a\n"), ("line 18\n", "b\n"), ("line 1\n", "c\n")]
    one, apart, other = (wrote(project, {"long.txt": LINES.replace(*edit)}) for edit in edits)
    comes_to(project, one, (other.id, "long.txt"))
    comes_to(project, other, (one.id, "long.txt"))
    assert project.client.task(apart.id).conflicts == ()
    assert land(project, one).conflicts == ()
    comes_to(project, other, ("main", "long.txt"))


def test_a_running_task_is_forecast_until_its_rival_is_discarded(project):
    rival = wrote(project, {"docs": "a file\n"})
    task = project.start(project.model.script(write("docs/page.md"), shell("sleep 600")))
    comes_to(project, task, (rival.id, "docs"))
    project.client.discard(rival.id)
    comes_to(project, task)


def test_a_long_check_of_a_merge_only_puts_the_forecast_off(project):
    gate = Gate(project)
    merging, other = wrote(project, {"a.txt": "a\n"}, check=gate.line), wrote(project, {"one.txt": "agent\n"})
    project.commit({"two.txt": "so that the check runs again\n"})
    gate.shut()
    merge = in_background(project.client.merge, merging.id)
    gate.reached()
    project.commit({"one.txt": "user\n"})
    eventually(lambda: any(task.id == other.id and task.conflicts for task in project.client.tasks()))
    gate.open()
    assert not merge.result()[0].refusal


def test_attempts_are_alternatives(project):
    task = wrote(project, {"one.txt": "a\n"})
    first, second = (replace(wrote(project, {"one.txt": text}), group="g") for text in ("b\n", "c\n"))
    forecasts = Forecaster(task.git_dir).forecasts(Git(project.repo, project.env), [task, first, second])
    assert [conflict.other for conflict in forecasts[first.id].conflicts] == [task.id]


def test_a_branch_merged_outside_has_nothing_left_to_land(project):
    task = wrote(project, {"one.txt": "agent\n"})
    Path(task.worktree, "one.txt").write_text("amended\n")
    project.git("commit", "--quiet", "--all", "-m", "Amend", cwd=task.worktree)
    project.git("merge", "--quiet", task.branch)
    project.commit({"one.txt": "and on\n"})
    eventually(lambda: project.client.task(task.id).nothing_to_land)
    assert project.client.task(task.id).conflicts == ()
    project.git("reset", "--hard", task.base)
    eventually(lambda: not project.client.task(task.id).nothing_to_land)


def test_a_broken_repository_holds_up_no_other(project):
    (project.folder / "other").mkdir()
    broken = Project(project.folder / "other", project.home, project.model)
    broken.done(write("one.txt"), finish())
    shutil.rmtree(broken.repo)
    task = wrote(project, {"one.txt": "agent\n"})
    project.commit({"one.txt": "user\n"})
    comes_to(project, task, ("main", "one.txt"))


def test_only_what_changed_is_worked_out_again(project):
    tasks = [wrote(project, {"one.txt": f"{number}\n"}) for number in range(3)]
    log = project.folder / "calls"
    program(project.folder / "bin/git", f'echo "$@" >> {log}; exec {shutil.which("git")} "$@"')
    git = Git(project.repo, project.env | {"PATH": f"{project.folder}/bin{os.pathsep}{project.env['PATH']}"})
    forecaster, marks = Forecaster(tasks[0].git_dir), ref_marks(tasks[0].git_dir, tasks)
    first = forecaster.forecasts(git, tasks)
    assert log.read_text().count("merge-tree") in (1, 4)  # git 2.38 takes a process for each merge
    log.write_text("")
    assert forecaster.forecasts(git, tasks) == first
    assert "merge" not in log.read_text().replace(str(project.folder), "")
    assert ref_marks(tasks[0].git_dir, tasks) == marks
    project.commit({"two.txt": "later\n"})
    assert ref_marks(tasks[0].git_dir, tasks) != marks

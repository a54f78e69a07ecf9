"""A task's set-up, commands and checks on the workers of a real cluster."""

import json
from pathlib import Path

import pytest

from sessions.events import CheckRan, Delta, ToolResult
from tests.support.project import KEY, descendants, eventually, is_running
from tests.support.ray_cluster import WORKERS_KEY
from tests.support.scripts import finish, shell, use, write

pytestmark = [pytest.mark.elsewhere, pytest.mark.xdist_group("cluster")]

SETUP = "mkdir -p .venv && echo $HOME > .venv/installed"


def results(project, task):
    return [result.text for result in project.events(task, ToolResult)]


def test_a_task_is_set_up_worked_on_checked_and_merged_on_workers(project, cluster):
    project.commit({".agent-view.toml": f'setup = "{SETUP}"\n'})
    project.cli("trust")
    script = project.model.script(
        write("new.txt", "from home\n"),
        shell("cat new.txt .venv/installed; echo from the worker > one.txt; rm two.txt; git status --short; pwd"),
        use("run_python", code="import os; print(os.environ['HOME'])"),
        use("search", pattern="from the worker"),
        use("read_file", path=".venv/installed"),
        finish(),
    )
    check = "grep worker one.txt && cat .venv/installed"
    started = project.cli("run", script.prompt, "--on", "cluster", "--permissions", "full", "--check", check, "--json")
    task = project.rest(project.client.task(json.loads(started.stdout)["id"]))

    worker = cluster.worker_of(task)
    _, printed, python, found, cache, _ = results(project, task)
    assert printed == f"from home\n{worker.home}\n M one.txt\n D two.txt\n?? new.txt\n{task.worktree}"
    assert python == str(worker.home)
    assert "one.txt" in found
    assert "stays on the cluster's worker" in cache
    assert (task.verified, task.on) == (True, "cluster")
    assert not Path(task.worktree, ".venv").exists()
    assert task.node in project.cli("show", task.id).stdout
    assert task.node in project.cli("list").stdout

    project.commit({"other.txt": "so that the merged tree is new\n"})
    project.cli("merge", task.id)
    merge = [ran for ran in project.events(task, CheckRan) if ran.purpose == "merge"][-1]
    assert merge.passed and merge.text.split()[-1] in [str(each.home) for each in cluster.workers]
    assert (project.read("one.txt"), (project.repo / "two.txt").exists()) == ("from the worker\n", False)
    eventually(lambda: not worker.mirror(task).exists())

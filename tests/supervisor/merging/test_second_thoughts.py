"""A merge can be called off at any time before it lands."""

import signal
import subprocess
from pathlib import Path

import pytest

from sessions.events import CheckRan
from tests.supervisor.merging.helpers import Gate, hook, in_background, many, merge_all, subjects
from tests.supervisor.worktrees.helpers import trust
from tests.support.project import COMMAND, eventually, is_running
from tests.support.scripts import finish, write

COMMANDS = {
    "stopped": lambda client, task: client.stop(task),
    "discarded": lambda client, task: client.discard(task),
    "rewound": lambda client, task: client.rewind(task, 1),
    "continued": lambda client, task: client.continue_(task, "One more thing"),
}


def held(project, place="check", names="ab"):
    gate = Gate(project)
    tasks = many(project, names, check=gate.line if place == "check" else None)
    hook(project, place, gate.line)
    gate.shut()
    return tasks, gate


def landed(project):
    return [name for name in "abc" if (project.repo / name).exists()]


@pytest.mark.parametrize(
    ("why", "place"),
    [("stopped", "check"), ("discarded", "pre-commit"), ("rewound", "check"), ("continued", "pre-commit")],
)
def test_a_command_takes_its_task_out_of_the_batch(project, why, place):
    tasks, gate = held(project, place, "abc")
    merge = in_background(merge_all, project, tasks)
    process = gate.reached()
    COMMANDS[why](project.client, tasks[1].id)
    assert place == "check" or not is_running(process)
    gate.open()
    first, second, third = merge.result(120)
    assert (first, third, landed(project)) == (None, None, ["a", "c"])
    assert f"was {why} before it could land" in second


def test_a_task_that_is_renamed_meanwhile_lands_under_its_new_title(project):
    tasks, gate = held(project)
    merge = in_background(merge_all, project, tasks)
    gate.reached()
    assert f"agent-view stop {tasks[1].id}" in project.cli("rename", tasks[1].id, "A better title").stderr
    gate.open()
    assert merge.result(120) == [None] * 2
    assert subjects(project)[0] == "A better title"


def test_a_check_that_is_changed_meanwhile_has_to_pass(project):
    tasks, gate = held(project)
    merge = in_background(merge_all, project, tasks)
    gate.reached()
    project.cli("check", tasks[1].id, "false", status=1)
    gate.open()
    merge.result(120)
    assert landed(project) == ["a"]


def test_an_edit_in_any_worktree_goes_along(project):
    tasks, gate = held(project)
    merge = in_background(merge_all, project, tasks)
    gate.reached()
    Path(tasks[0].worktree, "a").write_text("by hand\n")
    gate.open()
    assert merge.result(120) == [None] * 2
    assert project.read("a") == "by hand\n"
    assert project.events(tasks[0], CheckRan)[-1].tree == project.git("rev-parse", "main^{tree}")


def test_uncommitted_work_that_appears_meanwhile_refuses_only_its_task(project):
    tasks, gate = held(project)
    merge = in_background(merge_all, project, tasks)
    gate.reached()
    project.write({"b": "mine\n"})
    gate.open()
    assert [bool(refusal) for refusal in merge.result(120)] == [False, True]
    assert project.read("b") == "mine\n"


@pytest.mark.parametrize("how", ["Ctrl+C", "stop"])
def test_the_whole_batch_is_called_off_at_once(project, how):
    tasks, gate = held(project)
    ids = [task.id for task in tasks]
    merge = subprocess.Popen(
        [COMMAND, "merge", *ids],
        cwd=project.repo,
        env=project.env,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job has it ignored
    )
    gate.reached()
    merge.send_signal(signal.SIGINT) if how == "Ctrl+C" else project.cli("stop", *ids)
    assert merge.communicate()[1].count("Called off" if how == "Ctrl+C" else "was stopped") == 2
    gate.open()
    assert [(task.state, task.merging, task.activity) for task in map(project.client.task, ids)] == [
        ("done", None, None)
    ] * 2
    assert landed(project) == []
    assert merge_all(project, tasks) == [None] * 2


def test_a_set_up_that_is_called_off_leaves_no_activity(project):
    gate = Gate(project)
    trust(project, f'setup = "{gate.line}"')
    (task,) = many(project, ["a"], check="true")
    project.client.discard(task.id)
    project.client.restore(task.id)
    hook(project, "pre-commit", "true")
    gate.shut()
    in_background(merge_all, project, [task])
    gate.reached()
    (task,) = project.client.call_off(task.id)
    gate.open()
    assert (task.merging, task.activity) == (None, None)


def test_calling_off_too_late_does_not_wait_for_the_post_merge_hook(project):
    tasks, gate = held(project, "post-merge", "a")
    merge = in_background(merge_all, project, tasks)
    gate.reached()
    assert in_background(project.client.call_off, tasks[0].id).result(60)[0].landed
    gate.open()
    assert merge.result(120) == [None]


def test_a_follow_up_does_not_take_the_last_merge_for_its_own(project):
    gate = Gate(project)
    task = project.done(write("a"), finish(), write("b"), finish())
    hook(project, "post-merge", gate.line)
    gate.shut()
    in_background(merge_all, project, [task])
    gate.reached()
    project.rest(project.client.continue_(task.id, "One more thing"))
    merge = in_background(merge_all, project, [task])
    eventually(lambda: project.client.task(task.id).merging)
    gate.open()
    assert (merge.result(120), landed(project)) == ([None], ["a", "b"])


def test_a_merge_goes_on_when_its_terminal_closes(project):
    tasks, gate = held(project)
    merge = subprocess.Popen([COMMAND, "merge", *(task.id for task in tasks)], cwd=project.repo, env=project.env)
    gate.reached()
    merge.kill()
    merge.wait()
    gate.open()
    eventually(lambda: landed(project) == ["a", "b"])

"""The commit's message tells of the whole task, however many rounds it took."""

import pytest

from goals import Goal
from sessions.summaries import with_summary
from sessions.task import Task
from tests.support.scripts import finish, write


def message(project, task):
    return project.client.preview_merge(task.id).message


def body(project, task):
    return message(project, task).split("\n\n")[1:]


def follow_up(project, task):
    project.client.continue_(task.id, "More, please")
    return project.rest(task)


def test_a_failed_check_and_a_follow_up_add_to_the_summary(project):
    turns = (write("a.txt", "no\n"), finish("Built the gate"), write("a.txt", "yes\n"), finish("Mended a typo"))
    task = project.done(*turns, write("b.txt"), finish("Painted it"), check="grep -q yes a.txt")
    assert follow_up(project, task).summary == "Painted it"
    project.client.merge(task.id)
    assert project.git("log", "-1", "--format=%b").split("\n\n") == ["Built the gate", "Mended a typo", "Painted it\n"]


def test_a_round_of_resolving_does_not_replace_the_summary(project):
    task = project.done(write("one.txt", "ours\n"), finish("Built the gate"), write("one.txt"), finish("Kept both"))
    project.commit({"one.txt": "theirs\n"})
    assert not project.client.merge(task.id, resolve=True)[0].refusal
    assert project.git("log", "-1", "--format=%b") == "Built the gate\n\nKept both\n"


LONG = "Added a retry option to the client, with growing pauses between tries, and covered timeouts in test_client.py."
REWORDED = (
    "The client has a retry option. Pauses between tries grow, up to a minute. Timeouts and refused connections "
    "are tested in test_client.py."
)


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ("Built the gate.", "Built the gate", [0]),
        ("Built the gate. Oiled it.", "Oiled it.", [0]),
        ("Built the gate", "Built a gate and painted it", [1]),
        (LONG, REWORDED, [1]),
        ("Added a retry option to the client", "Added a timeout option to the client", [0, 1]),
    ],
)
def test_what_is_said_again_is_said_once(first, second, kept):
    places = dict.fromkeys(("repo", "git_dir", "worktree", "branch", "target", "base"), "")
    _, account = with_summary(Task(id="t1", title="Gate", goal=Goal("Gate"), summaries=(first,), **places), second)
    assert list(account.summaries) == [(first, second)[place] for place in kept]


def test_a_rewound_round_is_left_out_until_the_rewind_is_undone(project):
    task = project.done(write("a.txt"), finish("Built the gate"), write("b.txt"), finish("Subject: Paint\nPainted it"))
    first = project.client.checkpoints(task.id)[-1]
    follow_up(project, task)
    assert body(project, project.client.fork(task.id, first.number)) == ["Built the gate"]
    assert body(project, project.client.fork(task.id)) == ["Built the gate", "Painted it"]
    undo = project.client.rewind(task.id, first.number)
    assert message(project, task) == f"{task.title}\n\nBuilt the gate"
    project.client.rewind(task.id, undo.number)
    assert message(project, task) == "Paint\n\nBuilt the gate\n\nPainted it"
    project.client.rewind(task.id, 1)
    assert body(project, task) == []


def test_what_has_landed_is_not_told_again(project):
    task = project.done(write("a.txt"), finish("Subject: Gate\nBuilt it"), write("b.txt"), finish("Painted it"))
    project.client.merge(task.id)
    follow_up(project, task)
    assert message(project, task) == f"{task.title}\n\nPainted it"
    project.client.rewind(task.id, project.client.checkpoints(task.id)[-2].number)
    assert message(project, task) == task.title


def test_the_agent_can_set_the_subject_and_a_later_rename_wins(project):
    task = project.done(write("a.txt"), finish("Built the gate"), finish("Subject: feat: add a gate"))
    assert follow_up(project, task).summary == "Built the gate"
    assert message(project, task) == "feat: add a gate\n\nBuilt the gate"
    project.client.rename(task.id, "fix: hang the gate")
    assert message(project, task) == "fix: hang the gate\n\nBuilt the gate"

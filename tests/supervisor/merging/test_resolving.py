"""Conflicts and failed checks, put right by the agent or by hand."""

import subprocess
from pathlib import Path

import pytest

from sessions.supervisor.merging.orders import MAX_HAND_BACKS
from tests.supervisor.merging.helpers import hook, in_background, is_tidy, land, refused, subjects, wrote
from tests.support.programs import needs
from tests.support.project import eventually
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import ask, finish, shell, write


def in_conflict(project, *later_turns, **options):
    script = project.model.script(write("one.txt", "agent\n"), finish(), *later_turns)
    task = project.rest(project.start(script, **options))
    project.commit({"one.txt": "user\n", "two.txt": "later\n"}, "Reword the first file")
    return task, script


def merge_by_hand(project, task):
    subprocess.run(["git", "merge", "main"], cwd=task.worktree, env=project.env, capture_output=True)


@pytest.mark.parametrize("strategy", ["squash", "rebase"])
def test_the_agent_is_shown_both_sides_and_cannot_finish_with_markers(project, strategy):
    task, script = in_conflict(project, shell("cat one.txt"), finish(), write("one.txt", "both\n"), finish())
    merged = land(project, task, resolve=True, strategy=strategy)
    assert "Reword the first file" in script.seen[2].text
    assert [line[:12] for line in script.seen[3].results[-1].splitlines() if "<<<" in line] == ["<<<<<<< task"]
    assert "markers remain" in script.seen[4].results[-1]
    assert (project.read("one.txt"), project.read("two.txt")) == ("both\n", "later\n")
    assert merged.diff.files == 1
    assert is_tidy(project)


@needs("bwrap")
def test_a_sandboxed_agent_resolves_by_editing_alone(project):
    task, _ = in_conflict(project, shell("echo both > one.txt"), finish(), permissions="sandbox", check="true")
    land(project, task, resolve=True)
    assert project.read("one.txt") == "both\n"


def test_the_agent_mends_a_check_that_fails_on_the_merged_tree(project):
    script = project.model.script(write("right"), finish(), write("peace"), finish())
    task = project.rest(project.start(script, check="test ! -e left -o -e peace || { echo at $((1+1)) odds; false; }"))
    project.commit({"left": "x\n"})
    land(project, task, resolve=True)
    assert "at 2 odds" in script.seen[2].text
    assert project.git("diff-tree", "--name-only", "HEAD~", "HEAD").split() == ["peace", "right"]


def test_the_queue_goes_on_while_an_agent_resolves_and_stop_ends_the_order(project):
    task, _ = in_conflict(project, shell("sleep 600"))
    other = wrote(project, {"new.txt": "x\n"})
    merge = in_background(project.client.merge, task.id, resolve=True)
    eventually(lambda: project.client.task(task.id).state == "running")
    land(project, other)
    project.client.stop(task.id)
    assert "stopped before" in merge.result(120)[0].refusal
    assert [file.path for file in project.client.diff(task.id).files] == ["one.txt"]
    assert "markers remain in one.txt" in refused(project, task).refusal
    Path(task.worktree, "one.txt").write_text("both\n")
    land(project, task)
    assert project.read("one.txt") == "both\n"


def test_an_order_stays_open_while_its_agent_asks(project):
    task, _ = in_conflict(project, ask("Whose words?"), write("one.txt", "both\n"), finish())
    (result,) = project.client.merge(task.id, resolve=True)
    assert "needs you" in result.refusal
    assert result.task.merging
    project.client.continue_(task.id, "Both")
    eventually(lambda: project.client.task(task.id).state == "merged")
    assert project.read("one.txt") == "both\n"


def test_a_resolution_that_the_reviewer_objects_to_waits_for_the_user(project):
    reviewer(project, submit(), submit(finding("It drops the user's line", path="one.txt")))
    task, _ = in_conflict(project, write("one.txt", "agent\n"), finish(), review=True)
    assert "reviewer objects" in project.client.merge(task.id, resolve=True)[0].refusal
    assert "findings stand" in project.cli("merge", task.id).stderr


@pytest.mark.parametrize("strategy", ["squash", "rebase"])
def test_the_agent_gives_a_message_hook_the_subject_that_it_wants(project, strategy):
    task = project.done(write("new.txt"), finish(), finish("Subject: feat: add a file\n\nReworded"))
    hook(project, "commit-msg", 'grep -q "^feat:" "$1" || { echo type may not be empty; exit 1; }')
    land(project, task, resolve=True, strategy=strategy)
    assert subjects(project)[0] == "feat: add a file"


def test_hand_backs_are_bounded(project):
    def resolve_as_the_target_moves(_):
        project.commit({"one.txt": f"user {len(script.seen)}\n"})
        return write("one.txt", f"agent {len(script.seen)}\n")

    task, script = in_conflict(project, *[resolve_as_the_target_moves, finish()] * (MAX_HAND_BACKS + 1))
    (result,) = project.client.merge(task.id, resolve=True)
    assert "conflicts" in result.refusal
    assert len(script.seen) == 2 + 2 * MAX_HAND_BACKS


def test_an_aborted_resolve_never_undoes_the_targets_work(project):
    task, _ = in_conflict(project, shell("git merge --abort"), finish(), write("one.txt", "both\n"), finish())
    land(project, task, resolve=True)
    assert (project.read("one.txt"), project.read("two.txt")) == ("both\n", "later\n")


@pytest.mark.parametrize("commit", [False, True])
def test_the_user_resolves_by_hand(project, commit):
    task, _ = in_conflict(project)
    merge_by_hand(project, task)
    if commit:
        project.git("commit", "--quiet", "--all", "--no-edit", cwd=task.worktree)
    assert "markers remain in one.txt" in refused(project, task).refusal
    Path(task.worktree, "one.txt").write_text("both\n")
    eventually(lambda: [file.path for file in project.client.diff(task.id).files] == ["one.txt"])
    land(project, task)
    assert (project.read("one.txt"), project.read("two.txt")) == ("both\n", "later\n")


def test_a_merge_that_the_user_aborted_never_undoes_the_targets_work(project):
    task, _ = in_conflict(project)
    merge_by_hand(project, task)
    eventually(lambda: project.client.diff(task.id) and project.client.task(task.id).base != task.base)
    project.git("merge", "--abort", cwd=task.worktree)
    assert "conflicts with main in one.txt" in refused(project, task).refusal


def test_a_rebase_left_half_done_in_the_worktree_is_refused(project):
    task, _ = in_conflict(project)
    subprocess.run(["git", "rebase", "main"], cwd=task.worktree, env=project.env, capture_output=True)
    assert "middle of a rebase" in refused(project, task).refusal


def test_markers_that_are_meant_to_be_there_may_land(project):
    example = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> side\n"
    project.commit({"old.md": example})
    files = {"old.md": f"Title\n=======\n{example}", "new.md": example}
    task = wrote(project, files)
    assert "remain in new.md." in refused(project, task).refusal
    Path(task.worktree, ".gitattributes").write_text("new.md conflict-marker-size=32\n")
    land(project, task)

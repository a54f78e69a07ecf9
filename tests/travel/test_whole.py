"""A task arrives with all that it had, and can be carried on."""

import json
import sys
from pathlib import Path

import pytest

from sessions.client import Options
from sessions.errors import AgentViewError
from sessions.events import ToolResult
from sessions.rpc.call import Caller
from sessions.supervisor.commands.travel.places import place_named
from tests.support.pictures import picture
from tests.support.scripts import Turn, ask, finish, shell, use, write
from tests.support.travel import carry, export, members_of, notes_of
from tests.teams.helpers import Hold


def test_the_log_goal_files_and_question_arrive(project, there):
    (project.folder / "shot.png").write_bytes(picture())
    (project.folder / "spec.txt").write_text("Be brief\n")
    turns = (write("a.txt"), shell("seq 20000"), use("goal_update", done=[1], note="Halfway"), ask("Which?"))
    script = project.model.script(*turns, finish())
    attach = [str(project.folder / name) for name in ("shot.png", "spec.txt")]
    task = project.rest(project.start(script, items=("First",), attach=attach, check="test -e a.txt"), "needs_input")
    project.cli("export", task.id, "--to", "../carried")

    (printed,) = json.loads(there.cli("import", "../../carried", "--json").stdout)
    moved = there.client.task(printed["id"])
    for name in ("title", "goal", "pending", "tree", "base", "diff", "check", "attachments", "usage", "created_at"):
        assert getattr(moved, name) == getattr(task, name), name
    then, now = project.client.events(task.id), there.client.events(moved.id)
    assert [(type(it), it.seq, it.at) for it in now[: len(then)]] == [(type(it), it.seq, it.at) for it in then]
    (output,) = (result.output for result in there.events(moved, ToolResult) if result.output)
    assert there.client.output(moved.id, output).split() == [str(number) for number in range(1, 20001)]

    there.client.continue_(moved.id, "This one")
    assert there.rest(moved).verified
    assert (script.seen[-1].results[-1], script.seen[-1].images) == ("This one", script.seen[0].images)
    assert not there.client.merge(moved.id)[0].refusal and there.read("a.txt") == "x\n"
    assert project.client.task(task.id).pending == task.pending


def test_its_commits_and_uncommitted_work_arrive(project, there):
    task = project.done(write("a.txt"), shell("git add a.txt; git commit -qm 'Its own'"), write("b.txt"), finish())
    Path(task.worktree, "by hand.txt").write_text("mine\n")
    Path(task.worktree, "one.txt").unlink()
    before = project.client.events(task.id), project.git("status", "--porcelain", cwd=task.worktree)
    (arrived,) = carry(project, there, task)
    moved = arrived.task
    assert (project.client.events(task.id), project.git("status", "--porcelain", cwd=task.worktree)) == before
    assert there.git("rev-parse", moved.branch) == project.git("rev-parse", task.branch)
    assert sorted(path.name for path in Path(moved.worktree).glob("*.txt")) == [
        "a.txt",
        "b.txt",
        "by hand.txt",
        "two.txt",
    ]
    assert (moved.state, moved.diff.files, there.git("fsck", "--no-dangling")) == ("done", 4, "")


def test_it_can_be_rewound_and_forked(project, there):
    task = project.done(write("a.txt", "first\n"), write("a.txt", "second\n"), finish())
    moved = carry(project, there, task)[0].task
    there.git("gc", "--quiet", "--prune=now")
    points = there.client.checkpoints(moved.id)
    assert [point.tree for point in points] == [point.tree for point in project.client.checkpoints(task.id)]
    assert Path(there.client.fork(moved.id).worktree, "a.txt").read_text() == "second\n"
    there.client.rewind(moved.id, points[1].number)
    assert Path(moved.worktree, "a.txt").read_text() == "first\n"


def test_a_running_task_goes_on_and_its_copy_is_stopped(project, there):
    hold = Hold(project)
    script = project.model.script(write("a.txt"), hold.turn, finish())
    task = project.start(script)
    hold.reached()
    project.client.continue_(task.id, "Mind the gap")
    (left,) = project.client.export(task.id, to=project.folder / "carried")
    assert left.task.state == "running" and "It goes on here" in notes_of(left)
    moved = there.client.import_(left.place)[0].task
    assert (moved.state, moved.waiting, moved.diff.files) == ("stopped", ("Mind the gap",), 1)
    there.rest(there.client.continue_(moved.id))  # which it would not, if the command were run again
    assert "Mind the gap" in script.seen[-1].text
    hold.let_go()
    project.rest(task)


def test_it_goes_on_in_the_new_worktree_with_the_environment_of_the_import(project, there):
    project.env["COLOUR"], there.env["COLOUR"] = "red", "green"
    script = project.model.script(shell("pwd"), ask(), shell("echo $COLOUR"), finish())
    task = project.rest(project.start(script), "needs_input")
    moved = carry(project, there, task)[0].task
    there.rest(there.client.continue_(moved.id, "Yes"))
    assert script.seen[-1].results[0] == moved.worktree and task.worktree not in script.seen[-1].text
    assert script.seen[-1].results[-1] == "green"


def test_a_plan_is_approved_on_the_other_side(project, there):
    turns = (use("submit_plan", plan="# Plan", steps=["Step"]), write("a.txt"), use("goal_update", done=[1]), finish())
    task = project.rest(project.start(project.model.script(*turns), plan=True), "needs_input")
    moved = carry(project, there, task)[0].task
    assert moved.planning and moved.pending == task.pending
    assert there.rest(there.client.approve(moved.id)).diff.files == 1


def test_failed_and_discarded_tasks_stay_so(project, there):
    failed = project.rest(project.start(project.model.script(Turn(status=400, error="Broken"))), "failed")
    dropped = project.client.discard(project.done(write("a.txt"), finish()).id)
    first, second = (each.task for each in carry(project, there, failed, dropped))
    assert (first.state, first.error, second.state) == ("failed", failed.error, "discarded")
    assert second.branch not in there.git("branch")
    assert Path(there.client.restore(second.id).worktree, "a.txt").exists()


@pytest.mark.parametrize("pulled", [True, False])
def test_a_merged_task_is_merged_only_where_its_merge_is(project, there, pulled):
    task = project.done(write("a.txt"), finish())
    project.client.merge(task.id)
    if pulled:
        there.git("pull", "--quiet", "--ff-only")
    (arrived,) = carry(project, there, task)
    assert arrived.task.state == ("merged" if pulled else "done")
    if not pulled:
        assert "open again" in notes_of(arrived) and not there.client.merge(arrived.task.id)[0].refusal
    assert there.read("a.txt") == "x\n"
    assert there.client.unmerge(arrived.task.id).state == "done" and not (there.repo / "a.txt").exists()


def test_a_task_on_anothers_branch_lands_on_that_ones_copy_and_not_on_a_namesake(project, there):
    lower = project.done(write("a.txt"), finish(), branch="fix")
    upper = project.done(write("b.txt"), finish(), base="fix")
    there.git("branch", "fix")
    first, second = carry(project, there, lower, upper)
    assert second.task.target == first.task.branch != "fix" and "no branch" not in notes_of(second)
    assert not there.client.merge(second.task.id)[0].refusal and Path(first.task.worktree, "b.txt").exists()
    assert there.git("rev-parse", "fix") == lower.base


def test_it_waits_for_the_task_that_it_was_to_start_after(project, there):
    first = project.done(write("a.txt"), finish())
    second = project.start(project.model.script(shell("cp a.txt b.txt"), finish()), after=first.id)
    earlier = there.client.import_(export(project, first))[0].task
    later = there.client.import_(export(project, second))[0].task
    assert (later.state, later.depends_on) == ("stopped", (earlier.id,))
    assert there.client.continue_(later.id).state == "queued"
    there.client.merge(earlier.id)
    assert Path(there.rest(later).worktree, "b.txt").exists()


def test_a_task_to_wait_for_that_stayed_behind_is_reported(project, there):
    first = project.done(write("a.txt"), finish())
    script = project.model.script(finish())
    second = project.client.run(f"{script.prompt}, as in @@{first.id}", Options(after=first.id))
    (left,) = project.client.export(second.id, to=project.folder / "carried")
    (arrived,) = there.client.import_(left.place)
    assert f"starts after {first.id}" in notes_of(left) and f"after {first.id}, which is not here" in notes_of(arrived)
    there.rest(there.client.continue_(arrived.task.id))
    assert "added a.txt" in script.seen[0].text


def test_importing_again_changes_nothing(project, there):
    task = project.done(write("a.txt"), finish())
    (first,), (again,) = carry(project, there, task), carry(project, there, task)
    assert (first.new, again.new, again.task.id, len(there.client.tasks())) == (True, False, first.task.id, 1)
    assert not project.client.import_(first.place)[0].new
    there.client.discard(first.task.id)
    assert there.client.import_(first.place)[0].task.state == "done"


def test_a_task_that_comes_back_replaces_nothing(project, there):
    task = project.done(write("a.txt"), finish(), write("b.txt"), finish())
    tip, moved = project.git("rev-parse", task.branch), carry(project, there, task)[0].task
    there.rest(there.client.continue_(moved.id, "More"))
    (back,) = carry(there, project, moved)
    assert (back.task.diff.files, project.client.task(task.id).diff.files) == (2, 1)
    assert back.task.id != task.id and f"Task {task.id} is another copy" in notes_of(back)
    assert project.git("rev-parse", task.branch) == tip == project.git("rev-parse", f"{back.task.branch}^")


def test_a_machine_with_no_model_still_takes_the_work(project, there):
    task = project.done(write("a.txt"), finish())
    there.unset_model()
    (arrived,) = carry(project, there, task)
    assert "Its model, scripted, cannot be used here" in notes_of(arrived) and arrived.task.state == "done"


def test_a_folder_of_exports_has_one_file_for_each_task(project):
    first, second = project.done(finish()), project.done(finish())
    for task in (first, second, first):
        file = export(project, task)
    assert {path.name for path in file.parent.iterdir()} == {f"{it.id}.agent-view.zip" for it in (first, second)}
    assert set(members_of(file)) == {"tasks.json", "git.pack", f"{first.id}/log.jsonl"}


def test_a_bad_place_is_refused(project):
    task = project.done(finish())
    places = {"one.txt": "it is a file", "one.txt/below": "Not a directory", "gs://b": "s3://bucket", " ": "no place"}
    for place, said in places.items():
        with pytest.raises(AgentViewError, match=said):
            project.client.export(task.id, to=place)
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("place", "said"),
    [("nowhere", "Check the path"), (".", "no export in"), ("one.txt", "is no export"), ("s3://a:b@c", "no keys in")],
)
def test_a_place_without_exports_is_refused(project, place, said):
    with pytest.raises(AgentViewError, match=said):
        project.client.import_(place)


def test_s3_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    monkeypatch.delitem(sys.modules, "sessions.supervisor.commands.travel.bucket", raising=False)
    with pytest.raises(AgentViewError, match=r"s3 extra"):
        place_named("s3://bucket/folder", Caller(tmp_path, {}))

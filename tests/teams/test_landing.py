"""Parts land on their lead, and the user merges once."""

from pathlib import Path

import pytest

from sessions.client import AgentViewError
from tests.supervisor.merging.helpers import Gate, hook, is_tidy, land, picture, refused, subjects
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, use, write
from tests.teams.helpers import (
    WAIT,
    Hold,
    delegate,
    files_of,
    lead,
    part,
    parts_of,
    send,
    statuses,
    waiting,
    when,
    writer,
)


def test_the_user_merges_one_commit_and_only_that_runs_the_hooks(project):
    for name in ("pre-commit", "post-merge"):
        hook(project, name, f"echo {name} >> {project.folder}/hooks")
    before, commits = picture(project)[1], len(subjects(project))
    task, script = lead(
        project, delegate(writer(project, "a"), writer(project, "b", "a")), WAIT, finish(), check="true"
    )
    task = project.rest(task)
    assert (task.ready, task.diff.files, task.team.progress, len(script.seen)) == (True, 2, (2, 2), 3)
    assert "> Wrote b" in script.seen[2].results[-1]
    assert picture(project)[1] == before and not (project.folder / "hooks").exists()
    land(project, task)
    assert (project.read("b"), len(subjects(project))) == ("b\n", commits + 1)
    assert (project.folder / "hooks").read_text() == "pre-commit\npost-merge\n"
    eventually(lambda: is_tidy(project))


def test_the_whole_must_pass_the_leads_check_though_each_part_passed_its_own(project):
    split = delegate(writer(project, "a", check="test -e a"))
    task, script = lead(project, split, WAIT, finish(), write("b"), finish(), check="test -e a && test -e b")
    assert project.rest(task).verified and "The check failed" in script.seen[3].results[-1]


def test_a_part_that_conflicts_with_another_resolves_that_itself(project):
    hold = Hold(project)
    after_second = shell(f"until [ -e {project.folder}/hold.reached ]; do sleep 0.05; done")
    first = project.model.script(after_second, write("new", "first\n"), finish())
    second = project.model.script(write("new", "second\n"), hold.turn, finish(), shell("echo both > new"), finish())
    split = delegate(part("first", first), part("second", second))
    task, script = lead(project, split, WAIT, finish())
    when(project, task, "first", lambda it: it.landed)
    hold.let_go()
    assert Path(project.rest(task).worktree, "new").read_text() == "both\n" and len(script.seen) == 3


def test_files_never_change_under_a_lead_that_is_at_work(project):
    hold = Hold(project)
    task, _ = lead(project, delegate(writer(project, "a")), hold.turn, WAIT, finish())
    when(project, task, "a", lambda it: it.activity == f"Waiting for {task.id} to pause")
    assert files_of(project.client.task(task.id)) == set()
    hold.let_go()
    assert files_of(project.rest(task)) == {"a"}


def test_parts_go_on_while_the_lead_asks_the_user(project):
    task, _ = lead(project, delegate(writer(project, "a"), writer(project, "b", "a")), write("own"), ask(), finish())
    task = project.rest(task, "needs_input")
    assert (files_of(task), statuses(task)) == ({"a", "b", "own"}, ["done", "done"])


def test_a_lead_that_will_not_wait_is_made_to(project):
    hold = Hold(project)
    slow = project.model.script(hold.turn, write("a"), finish())
    task, script = lead(project, delegate(part("a", slow)), use("goal_update", done=[1]), finish())
    waiting(project, task)
    assert "have not landed: a" in script.seen[3].results[-1] and len(script.seen) == 4
    hold.let_go()
    assert files_of(project.rest(task)) == {"a"}


def test_what_a_part_skipped_keeps_its_lead_from_being_ready(project):
    script = project.model.script(write("a"), use("goal_update", skip=[1], reason="Too hard"), finish())
    task, leads = lead(project, delegate(part("a", script, items=["Test it"])), WAIT, finish(), check="true")
    task = project.rest(task)
    assert "> It skipped: Test it (Too hard)" in leads.seen[2].results[-1]
    assert task.goal.items[0].reason == "a landed, but skipped: Test it (Too hard)" and not task.ready


def test_a_lead_is_not_merged_without_its_parts_nor_a_part_without_its_lead(project):
    task, _ = lead(project, write("own"), delegate(part("a", project.model.script(write("a"), ask()))), WAIT)
    project.rest(task, "running")
    project.client.stop(task.id)
    assert "has parts that have not landed: a" in refused(project, task).refusal
    assert "has not finished" in refused(project, parts_of(project, task)["a"]).refusal
    project.client.discard(parts_of(project, task)["a"].id)
    land(project, task)
    with pytest.raises(AgentViewError, match="which has been merged"):
        project.client.restore(parts_of(project, task)["a"].id)


def test_a_landed_part_is_undone_neither_by_itself_nor_by_rewinding_its_lead(project):
    task = project.rest(lead(project, delegate(writer(project, "a")), WAIT, write("b"), finish())[0])
    for command in (project.client.unmerge, project.client.continue_):
        with pytest.raises(AgentViewError, match=f"continue {task.id}"):
            command(parts_of(project, task)["a"].id)
    with pytest.raises(AgentViewError, match=f"agent-view fork {task.id} 1"):
        project.client.rewind(task.id, 1)
    fork = project.client.fork(task.id, 1)
    assert (fork.lead, fork.team, files_of(fork)) == (True, None, set())
    project.client.rewind(task.id, project.client.checkpoints(task.id)[-2].number)
    assert files_of(task) == {"a"}


def test_parts_follow_a_lead_whose_branch_is_renamed(project):
    task, _ = lead(project, delegate(part("a", project.model.script(write("a"), ask(), finish()))), WAIT, finish())
    project.rest(task, "running")
    project.git("branch", "-m", task.branch, "better-name")
    project.client.continue_(parts_of(project, task)["a"].id, "Yes")
    task = project.rest(task)
    assert (task.branch, files_of(task)) == ("better-name", {"a"})


def test_a_lead_lands_by_itself_unless_a_part_was_edited_by_hand(project):
    options = {"check": "true", "auto_merge": True}
    project.rest(lead(project, delegate(writer(project, "a")), WAIT, finish(), **options)[0], "merged")
    task, _ = lead(project, delegate(part("b", project.model.script(ask(), finish()))), WAIT, finish(), **options)
    project.rest(task, "running")
    edited = parts_of(project, task)["b"]
    Path(edited.worktree, "b").write_text("by hand\n")
    project.client.diff(edited.id)
    project.client.continue_(edited.id, "Yes")
    assert "edited by hand" in project.rest(task).held


def test_a_team_takes_one_place_in_the_history(project):
    older = land(project, project.done(write("older"), finish()))
    task = project.rest(lead(project, delegate(writer(project, "a"), writer(project, "b")), WAIT, finish())[0])
    land(project, task)
    with project.client.watch(history=2) as updates:
        listed = next(iter(updates)).tasks
    assert [each.part_name or each.id for each in listed] == [task.id, older.id, "a", "b"]


def test_a_part_that_is_given_more_to_do_does_not_land_without_it(project):
    hold = Hold(project)
    script = project.model.script(write("a"), finish(), write("more"), use("goal_update", done=[1]), finish())
    task, _ = lead(project, delegate(part("a", script)), hold.turn, WAIT, finish())
    first = when(project, task, "a", lambda it: it.merging)
    project.client.add_item(first.id, "More")
    hold.let_go()
    assert files_of(project.rest(task, "running")) == set()
    project.client.continue_(task.id)
    assert files_of(project.rest(task)) == {"a", "more"}


@pytest.mark.parametrize("reachable", [True, False])
def test_a_submodule_that_a_part_moves_is_not_moved_back_by_its_lead(project, reachable):
    library = project.folder / "library"
    project.git("clone", "--quiet", ".", str(library))
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(library), "library")
    project.git("commit", "--quiet", "-m", "Add a library")
    project.git("config", "--global", "protocol.file.allow", "always")
    hold = Hold(project)
    script = project.model.script(hold.turn, shell("git -C library pull -q origin main"), finish())
    turns = (delegate(part("a", script)), ask(), finish())
    task, _ = lead(project, *turns, check="true")
    hold.reached()
    newer = project.commit({"new.txt": "new\n"})
    project.git("pull", "--quiet", cwd=library)
    project.git("fetch", "--quiet", cwd=project.repo / "library")
    if not reachable:
        project.git("remote", "set-url", "origin", str(project.folder / "gone"), cwd=Path(task.worktree, "library"))
    hold.let_go()
    project.client.continue_(project.rest(task, "needs_input").id, "Yes")
    task = project.rest(task, None)
    assert task.team.progress == (1, 1)
    assert (project.git("rev-parse", f"{task.tree}:library") == newer) == task.ready == reachable


def test_nothing_lands_on_a_lead_whose_worktree_has_left_its_branch(project):
    gate, hold = Gate(project), Hold(project)
    split = delegate(writer(project, "a", check=gate.line))
    task, script = lead(project, split, hold.turn, write("own"), WAIT, send("a", "Finish again"), WAIT, finish())
    when(project, task, "a", lambda it: it.merging)
    gate.shut(), hold.let_go(), gate.reached()
    project.git("switch", "--detach", cwd=task.worktree)
    gate.open()
    assert files_of(project.rest(task)) == {"a", "own"} and "has left its branch" in script.seen[4].results[-1]


def test_a_look_at_an_older_commit_of_a_waiting_lead_undoes_no_part(project):
    split = delegate(writer(project, "a"), part("b", project.model.script(write("b"), ask(), finish())))
    task, _ = lead(project, split, WAIT, finish())
    project.git("switch", "--detach", task.base, cwd=project.rest(task, "running").worktree)
    project.client.continue_(parts_of(project, task)["b"].id, "Yes")
    assert files_of(project.rest(task)) == {"a", "b"}


def test_a_lead_can_delegate_while_it_resolves_its_own_merge(project):
    split = delegate(part("a", project.model.script(write("a"), ask(), finish())))
    task, _ = lead(project, write("one.txt", "lead\n"), finish(), shell("echo both > one.txt"), split, WAIT, finish())
    project.rest(task)
    project.commit({"one.txt": "main\n"})
    assert "needs you" in project.client.merge(task.id, resolve=True)[0].refusal
    project.client.continue_(parts_of(project, task)["a"].id, "Yes")
    eventually(lambda: project.client.task(task.id).landed)
    assert (project.read("one.txt"), project.read("a")) == ("both\n", "x\n")


def test_a_fork_of_a_lead_has_to_do_what_had_not_landed(project):
    split = delegate(writer(project, "a"), part("b", project.model.script(ask())))
    task, _ = lead(project, split, use("goal_update", done=[2]), WAIT)
    fork = project.client.fork(project.rest(task, "running").id)
    assert (files_of(fork), statuses(fork)) == ({"a"}, ["done", "todo"])

"""Merged work arrives in the user's checkout, and nothing on either side is overwritten."""

import pytest

from sessions.client import AgentViewError
from tests.support.project import eventually
from tests.support.scripts import finish, write

pytestmark = pytest.mark.elsewhere


def subjects(project):
    return project.git("log", "--format=%s").splitlines()


def landed_while_away(lone, box, name):
    """Returns with the link down."""
    task = lone.done(write(name), finish())
    box.cut()
    (result,) = box.client.merge(task.id, message=f"Add {name}")
    assert not result.refusal


def test_uncommitted_work_is_untouched_and_a_merge_that_would_overwrite_it_is_refused(lone, box):
    names = ("a.txt", "one.txt", "new/b.txt")
    fine, edited, untracked = (lone.done(write(name), finish()) for name in names)
    lone.write({"one.txt": "mine\n", "new": "a file\n", "two.txt": "staged\n"})
    lone.git("add", "two.txt")
    assert "one.txt" in lone.client.preview_merge(edited.id).obstacle
    results = {it.task.id: it.refusal for it in lone.client.merge(edited.id, fine.id, untracked.id)}
    assert results[fine.id] is None and "one.txt" in results[edited.id] and ": new." in results[untracked.id]
    assert lone.git("status", "--porcelain") == " M one.txt\nM  two.txt\n?? new" and lone.read("a.txt") == "x\n"
    assert box.git("rev-parse", "main") == lone.git("rev-parse", "main")
    lone.git("checkout", "--quiet", "one.txt")
    lone.cli("merge", edited.id)
    assert lone.read("one.txt") == "x\n" and lone.git("branch", "--all") == "* main"


def test_work_that_lands_by_itself_is_here_when_wait_returns(lone, model, box):
    task = lone.start(model.script(write("a.txt"), finish()), check="test -f a.txt", auto_merge=True)
    lone.rest(task, "merged")
    assert lone.read("a.txt") == "x\n"


def test_a_landing_waits_for_room_and_then_arrives(lone, box):
    landed_while_away(lone, box, "a.txt")
    lone.write({"a.txt": "mine\n"})
    box.wire.mend()
    assert "a.txt" in lone.cli("list").stderr and "a.txt" in lone.client.host_status().held["main"]
    assert lone.read("a.txt") == "mine\n"
    assert "a.txt" in lone.cli("wait", lone.client.tasks(closed=True)[0].id, status=1).stderr
    (lone.repo / "a.txt").rename(lone.repo / "aside.txt")
    eventually((lone.repo / "a.txt").exists)


@pytest.mark.parametrize("how", ["commit", "pull", "amend"])
def test_commits_on_both_sides_are_kept_and_the_advice_works(lone, box, how):
    lone.commit({"b.txt": "b\n"}, "Add b")
    waiting = lone.done(write("d.txt"), finish())
    landed_while_away(lone, box, "a.txt")
    lone.write({"b.txt": "later\n"})
    lone.git("commit", "--quiet", "--all", "-m", "Mine", *["--amend"] * (how == "amend"))
    if how == "pull":
        lone.git("update-ref", "refs/remotes/origin/main", "HEAD")
    theirs, ours = box.git("rev-parse", "main"), lone.git("rev-parse", "main")
    box.wire.mend()
    advice = lone.cli("run", "More", status=1).stderr
    assert advice.strip() in lone.cli("merge", waiting.id, status=1).stderr
    assert advice == lone.cli("auto-merge", waiting.id, status=1).stderr
    assert (box.git("rev-parse", "main"), lone.git("rev-parse", "main")) == (theirs, ours)
    lone.git(*advice.split("`")[1].split()[1:])
    lone.cli("merge", waiting.id)
    assert {"Mine", "Add a.txt"} < set(subjects(lone)) and ("Add b" in subjects(lone)) == (how != "amend")
    assert how != "pull" or ours in lone.git("rev-list", "HEAD")
    assert lone.read("b.txt") == "later\n" and lone.client.host_status().held == {}


def test_an_unmerge_steps_back_only_over_what_was_never_pushed(lone, box):
    before, task = subjects(lone), lone.done(write("a.txt"), finish())
    lone.client.merge(task.id)
    lone.write({"a.txt": "edited\n"})
    with pytest.raises(AgentViewError, match="overwrite uncommitted work"):
        lone.client.unmerge(task.id)
    lone.git("checkout", "--quiet", "a.txt")
    lone.client.unmerge(task.id)
    assert subjects(lone) == before and not (lone.repo / "a.txt").exists()
    lone.client.merge(task.id)
    lone.git("update-ref", "refs/remotes/origin/main", "HEAD")
    lone.client.unmerge(task.id)
    assert len(subjects(lone)) == len(before) + 2 and not (lone.repo / "a.txt").exists()


def test_a_host_that_loses_commits_takes_none_from_the_user(lone, box):
    ours = lone.commit({"b.txt": "b\n"})
    lone.client.host_status()
    box.git("reset", "--quiet", "--hard", "HEAD~")
    assert "has lost commits on box" in lone.client.host_status().held["main"]
    assert lone.git("rev-parse", "HEAD") == ours
    with pytest.raises(AgentViewError, match="lost commits"):
        lone.client.run("More")
    lone.cli("host", "push", "main")
    assert box.git("rev-parse", "main") == ours and "not held" in lone.cli("host", "push", "main", status=1).stderr


def test_what_a_host_had_before_enters_no_branch_of_the_users_unasked(lone, box):
    dropped = lone.commit({"b.txt": "b\n"})
    lone.client.remove_host()
    lone.git("reset", "--quiet", "--hard", "HEAD~")
    assert "commits that yours lacks" in box.add().held["main"] and not (lone.repo / "b.txt").exists()
    assert lone.client.push_to_host("main").held == {} and not (box.repo / "b.txt").exists()
    assert dropped in lone.git("for-each-ref", "refs/agent-view-host/replaced")


def test_a_copy_of_a_tasks_branch_is_not_shared(lone, box):
    task = lone.done(write("a.txt"), finish())
    lone.git("switch", "--quiet", "-c", task.branch)
    ours = lone.commit({"mine.txt": "mine\n"})
    assert "is a task's branch on box" in lone.cli("run", "More", status=1).stderr
    assert lone.git("rev-parse", "HEAD") == ours and "mine.txt" not in box.git("ls-tree", task.branch)


def test_a_merge_reaches_a_branch_that_is_not_checked_out_and_none_that_was_deleted(lone, box):
    lone.git("switch", "--quiet", "-c", "gone")
    task = lone.done(write("a.txt"), finish())
    lone.git("switch", "--quiet", "main")
    lone.git("branch", "--move", "gone", "other")
    assert "no branch 'gone'" in lone.cli("merge", task.id, status=1).stderr
    lone.cli("merge", task.id, "--into", "other")
    assert lone.git("show", "other:a.txt") == "x" and not (lone.repo / "a.txt").exists()
    lone.git("switch", "--quiet", "-c", "gone/again")
    assert lone.done(finish()).target == "gone/again"

"""What lands, and how it reads in the history."""

import shutil
from pathlib import Path

import pytest

from sessions.client import Client
from sessions.events import Notice
from tests.supervisor.merging.helpers import in_background, is_tidy, land, picture, refused, subjects, wrote
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, use, write


def test_a_squash_reads_well_and_leaves_nothing_behind(project):
    summary = "The first file now says what it should. " * 3
    task = project.done(write("one.txt", "new\n"), use("goal_update", done=[1]), finish(summary), items=("Mend it",))
    merged = land(project, task)
    subject, body, items = project.git("log", "-1", "--format=%B").strip().split("\n\n")
    assert (subject, body.split(), items) == (task.title, summary.split(), "- Mend it")
    assert max(map(len, body.splitlines())) <= 72
    assert project.git("log", "-1", "--format=%an %cn") == "Tester Tester"
    assert merged.landed.after == project.git("rev-parse", "HEAD")
    assert project.read("one.txt") == "new\n"
    assert is_tidy(project)


def test_the_preview_shows_what_would_land_and_changes_nothing(project):
    task = wrote(project, {"one.txt": "new\n"}, check="true")
    assert not project.client.preview_merge(task.id).will_check
    project.commit({"two.txt": "later\n"})
    project.write({"one.txt": "mine\n"})
    before = picture(project)
    preview = project.client.preview_merge(task.id)
    assert (preview.into, [file.path for file in preview.files], preview.will_check) == ("main", ["one.txt"], True)
    assert preview.message.startswith(task.title)
    assert "one.txt" in preview.obstacle
    assert picture(project) == before


def test_the_users_message_stays_text(project):
    message = "--amend $(touch owned) 修复\n\n# not a comment"
    land(project, wrote(project, {"new.txt": "x\n"}), message=message)
    assert project.git("log", "-1", "--format=%B").strip() == message


def two_rounds(project):
    task = project.done(write("a.txt"), finish("First"), write("b.txt"), finish("Second"))
    project.client.continue_(task.id, "More")
    project.commit({"two.txt": "later\n"}, "Later")
    return project.rest(task)


def test_a_merge_commit_keeps_the_tasks_commits(project):
    task = two_rounds(project)
    tips = project.git("rev-parse", "main", task.branch).split()
    land(project, task, strategy="merge")
    assert project.git("log", "-1", "--format=%P").split() == tips
    assert project.git("status", "--porcelain") == ""


def test_a_rebase_replays_the_tasks_commits(project):
    land(project, two_rounds(project), strategy="rebase")
    assert project.git("log", "-3", "--format=%b").split() == ["Second", "First"]
    assert subjects(project)[2] == "Later"
    assert project.git("rev-list", "--merges", "main") == ""


@pytest.mark.parametrize("strategy", ["squash", "merge"])
def test_hand_edits_go_along(project, strategy):
    task = wrote(project, {"one.txt": "agent\n"})
    Path(task.worktree, "extra.txt").write_text("by hand\n")
    land(project, task, strategy=strategy)
    assert (project.read("one.txt"), project.read("extra.txt")) == ("agent\n", "by hand\n")


@pytest.mark.parametrize("strategy", ["squash", "merge", "rebase"])
def test_a_commit_that_the_user_dropped_does_not_come_back(project, strategy):
    project.commit({"secret.txt": "oops\n"})
    dropped = project.git("rev-parse", "HEAD")
    task = wrote(project, {"one.txt": "agent\n"})
    project.git("reset", "--hard", "HEAD~")
    land(project, task, strategy=strategy)
    assert project.git("ls-files").split() == [".gitignore", "one.txt", "two.txt"]
    assert dropped not in project.git("rev-list", "main")


def test_a_last_round_that_changed_nothing_still_lands_the_earlier_work(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.client.continue_(task.id, "Anything else?")
    land(project, project.rest(task))
    assert project.read("one.txt") == "agent\n"


def test_a_task_whose_folder_was_deleted_lands_from_its_checkpoint(project):
    task = wrote(project, {"one.txt": "agent\n"}, check="true")
    project.commit({"two.txt": "later\n"})
    shutil.rmtree(task.worktree)
    land(project, task)
    assert project.read("one.txt") == "agent\n"
    assert is_tidy(project)


def test_a_task_at_work_is_refused_and_a_waiting_one_may_land(project):
    task = project.start(project.model.script(write("new.txt"), shell("sleep 600"), ask()))
    eventually(lambda: project.client.task(task.id).diff.files)
    assert "still running" in project.client.merge(task.id)[0].refusal
    project.client.stop(task.id)
    project.client.continue_(task.id, "Go on")
    project.rest(task, "needs_input")
    project.write({"new.txt": "mine\n"})
    assert refused(project, task).task.state == "needs_input"
    (project.repo / "new.txt").unlink()
    assert land(project, task).pending is None


def test_a_task_with_no_changes_is_refused(project):
    assert "nothing to land" in refused(project, project.done(finish())).refusal


def test_a_branch_that_was_merged_outside_closes_without_a_commit(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.git("merge", "--quiet", task.branch)
    tip = project.git("rev-parse", "HEAD")
    assert land(project, task).landed.after == tip == project.git("rev-parse", "HEAD")
    assert is_tidy(project)


def test_two_clients_land_a_task_once(project):
    task = wrote(project, {"one.txt": "agent\n"})
    calls = [in_background(project.client.merge, task.id, task.id) for _ in range(2)]
    assert {result.task.state for call in calls for result in call.result(120)} == {"merged"}
    assert subjects(project).count(task.title) == 1
    assert "already merged" in refused(project, task).refusal
    assert project.events(task, Notice)[-1].text.startswith("Merged into")


def test_the_queue_keeps_its_order_and_goes_on_past_a_refusal(project):
    tasks = [wrote(project, files) for files in ({"one.txt": "a\n"}, {"one.txt": "b\n"}, {"two.txt": "c\n"})]
    first, second, third = project.client.merge(*(task.id for task in tasks))
    assert (first.refusal, third.refusal, second.resolvable, second.task.state) == (None, None, True, "done")
    assert "one.txt" in second.refusal
    assert subjects(project)[:2] == [tasks[2].title, tasks[0].title]


def test_a_target_that_is_checked_out_nowhere_moves_alone(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.git("switch", "--quiet", "--create", "elsewhere")
    land(project, task)
    assert (project.git("show", "main:one.txt"), project.read("one.txt")) == ("agent", "one\n")
    assert project.git("status", "--porcelain") == ""


def test_a_detached_head_needs_into(project):
    project.git("switch", "--quiet", "--detach")
    task = wrote(project, {"one.txt": "agent\n"})
    assert "--into" in refused(project, task).refusal
    for wrong in ("nowhere", "--force", "main~1", task.branch):
        assert "--into" in refused(project, task, into=wrong).refusal
    assert land(project, task, into="main").target == "main"
    assert project.git("show", "main:one.txt") == "agent"


def test_a_bare_clone_with_linked_worktrees(project):
    bare, checkout = project.folder / "bare.git", project.folder / "linked"
    project.git("clone", "--quiet", "--bare", str(project.repo), str(bare))
    project.git("worktree", "add", "--quiet", str(checkout), "main", cwd=bare)
    project.repo = checkout
    task = wrote(project, {"one.txt": "agent\n"})
    assert Client(bare, project.env).merge(task.id)[0].refusal is None
    assert (project.read("one.txt"), project.git("status", "--porcelain")) == ("agent\n", "")


def test_no_user_name_is_no_obstacle_and_writes_no_config(project):
    project.git("config", "--remove-section", "user")
    project.git("config", "user.useConfigOnly", "true")
    config = project.read(".git/config")
    land(project, wrote(project, {"one.txt": "agent\n"}))
    assert project.git("log", "-1", "--format=%an") == "Agent View"
    assert project.read(".git/config") == config


def test_commits_on_the_branch_that_its_worktree_lacks_are_not_left_behind(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.git("switch", "--quiet", "--detach", cwd=task.worktree)
    project.git("switch", "--quiet", task.branch)
    project.commit({"two.txt": "mine\n"})
    project.git("switch", "--quiet", "main")
    assert f"git switch {task.branch}" in refused(project, task).refusal
    project.git("switch", "--quiet", task.branch, cwd=task.worktree)
    land(project, task)
    assert (project.read("one.txt"), project.read("two.txt")) == ("agent\n", "mine\n")

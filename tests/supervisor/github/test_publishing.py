"""Pushing a task's branch, and opening its pull request."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sessions.errors import AgentViewError, NeedsConsentError
from tests.supervisor.merging.helpers import hook, program, wrote
from tests.support.project import eventually
from tests.support.scripts import finish, shell, use, write
from tests.teams.helpers import WAIT, delegate, lead, part


def go_on(project, task):
    project.client.continue_(task.id, "More")
    return project.rest(task)


def test_the_pull_request_has_the_summary_and_the_goal_and_they_stay_fresh(project, github):
    first = (write("new.txt"), use("goal_update", done=[1]), finish("All mended, by @property"))
    task = project.done(*first, write("more.txt"), finish("Then more"), finish("And again"), items=("Mend it",))
    Path(task.worktree, "extra.txt").write_text("by hand\n")
    config = project.read(".git/config")
    published = project.client.publish(task.id, draft=True)
    (pull,) = github.pulls
    assert (published.remote, published.branch, published.url) == ("origin", task.branch, pull.url)
    assert (pull.title, pull.base, pull.draft) == (task.title, "main", True)
    assert {"All mended, by `@property`", "- [x] Mend it"} <= set(pull.body.splitlines())
    assert github.origin.git("show", f"{task.branch}:extra.txt") == "by hand"
    assert (project.client.task(task.id).state, project.read(".git/config")) == ("done", config)

    pull.body = f"Deploy on Monday.\n\n{pull.body}".replace("\n", "\r\n")
    project.client.rename(task.id, "A better title")
    project.client.publish(go_on(project, task).id)
    assert (pull.title, pull.body.startswith("Deploy on Monday."), "Then more" in pull.body) == ("A better title", 1, 1)

    pull.body = "All my own words"
    assert "edited on GitHub" in project.client.publish(go_on(project, task).id).note
    assert (pull.body, len(github.pulls)) == ("All my own words", 1)


@pytest.mark.parametrize(("check", "proves"), [("sh total.sh", True), ("true", False)])
def test_the_pull_request_cites_only_a_check_that_tests_the_work(project, github, check, proves):
    project.client.publish(project.done(write("total.sh", "total=2\n"), finish(), check=check).id)
    assert (f"`{check}` passed" in github.pulls[0].body) == proves


def test_unpushed_commits_and_a_failing_check_need_consent(project, github):
    project.commit({"private.txt": "not ready\n"}, "My own draft")
    task = project.done(write("total.sh", "total=2\n"), finish(), check="sh total.sh")
    Path(task.worktree, "total.sh").write_text("exit 1\n")
    with pytest.raises(NeedsConsentError, match=r"(?s)1 commit that origin/main lacks.*My own draft.*does not pass"):
        project.client.publish(task.id)
    assert not github.origin.tip(task.branch)
    project.cli("publish", task.id, "--anyway")
    assert "`sh total.sh` fails" in github.pulls[0].body


def test_a_commit_that_only_the_tasks_submodule_has_needs_consent(project, github):
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("submodule", "add", str(github.origin.bare), "inner")
    project.git("commit", "--quiet", "-m", "Add a submodule")
    project.git("push", "--quiet")
    task = wrote(project, {"new.txt": "x\n"})
    who = ("-c", "user.name=Tester", "-c", "user.email=tester@example.invalid")
    project.git(*who, "commit", "--quiet", "--allow-empty", "-m", "Only here", cwd=Path(task.worktree, "inner"))
    with pytest.raises(NeedsConsentError, match="exist nowhere else"):
        project.client.publish(task.id)
    project.git("reset", "--quiet", "HEAD^", cwd=Path(task.worktree, "inner"))  # so that it can be discarded


def test_a_target_that_was_never_pushed_needs_consent(project, github):
    project.git("switch", "--quiet", "-c", "mine")
    project.commit({"private.txt": "not ready\n"})
    with pytest.raises(NeedsConsentError, match="Push mine first"):
        project.client.publish(wrote(project, {"new.txt": "x\n"}).id)


def test_what_a_later_round_took_out_is_not_pushed_but_the_users_commits_are(project, github):
    first = (write("key.txt", "hunter2\n"), write("app.txt", "password=hunter2\n"), finish())
    later = (write("debug.txt", "hunter2\n"), finish(), shell("rm debug.txt"), write("last.txt"), finish())
    task = project.done(*first, shell("rm key.txt; echo password= > app.txt"), finish(), *later)
    Path(task.worktree, "mine.txt").write_text("mine\n")
    project.git("add", "mine.txt", cwd=task.worktree)
    project.git("commit", "--quiet", "-m", "By my own hand", cwd=task.worktree)
    project.client.rename(task.id, "Renamed meanwhile")
    project.client.publish(go_on(project, task).id)
    pushed = github.origin.tip(task.branch)
    go_on(project, task)
    project.client.publish(go_on(project, task).id)
    history = github.origin.git("log", "--patch", task.branch)
    assert ("hunter2" in history, "By my own hand" in history) == (False, True)
    assert github.origin.git("rev-parse", f"{task.branch}^") == pushed
    assert github.origin.git("rev-parse", f"{task.branch}^{{tree}}") == project.client.task(task.id).tree
    assert project.git("rev-parse", task.branch) == github.origin.tip(task.branch)
    assert project.git("status", "--short", cwd=task.worktree) == ""


def test_what_a_lead_took_out_of_a_parts_work_is_not_pushed(project, github):
    careless = project.model.script(write("key.txt", "hunter2\n"), write("app.txt"), finish("At length " * 9))
    task, _ = lead(project, delegate(part("careless", careless)), WAIT, shell("rm key.txt"), finish())
    project.client.publish(project.rest(task).id)
    history = github.origin.git("log", "--patch", task.branch)
    assert ("hunter2" in history, "app.txt" in history) == (False, True)


def test_an_open_pull_request_keeps_its_branch_and_its_remote(project, github):
    task = wrote(project, {"new.txt": "x\n"})
    project.client.rename(task.id, "A title fit to be seen")
    project.client.publish(task.id)
    assert github.origin.git("log", "--format=%s", f"main..{task.branch}") == "A title fit to be seen"
    project.git("branch", "--move", task.branch, "renamed")
    Path(task.worktree, "late.txt").write_text("late\n")
    assert project.client.publish(task.id).branch == task.branch
    assert (github.origin.git("show", f"{github.pulls[0].head}:late.txt"), github.origin.tip("renamed")) == ("late", "")
    project.git("remote", "add", "box", str(project.folder / "nowhere"))
    with pytest.raises(AgentViewError, match="takes its commits from origin"):
        project.client.publish(task.id, remote="box")


def test_a_push_that_hangs_can_be_stopped_and_one_that_is_killed_leaves_no_trace(lone, github):
    task, begun = wrote(lone, {"new.txt": "x\n"}), lone.folder / "begun"
    hook(lone, "pre-push", f"touch {begun}; sleep 600")
    for end in (lambda: lone.client.stop(task.id), lone.kill_supervisor):
        begun.unlink(missing_ok=True)
        with ThreadPoolExecutor() as pool:
            publishing = pool.submit(lone.client.publish, task.id)
            eventually(begun.exists)
            end()
            assert isinstance(publishing.exception(), AgentViewError)
        assert (lone.client.task(task.id).activity, github.origin.tip(task.branch)) == (None, "")
    hook(lone, "pre-push", "true")
    assert lone.client.publish(task.id).url == github.pulls[0].url


def test_our_commits_are_signed_where_the_user_signs(project, github):
    signer = "cat >/dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo '-----BEGIN PGP SIGNATURE-----'"
    program(project.folder / "signer", signer)
    project.git("config", "gpg.program", str(project.folder / "signer"))
    project.git("config", "commit.gpgSign", "true")
    task = wrote(project, {"new.txt": "x\n"})
    project.client.publish(task.id)
    assert "gpgsig" in github.origin.git("cat-file", "commit", task.branch)


def test_a_fork_takes_the_branch_and_its_parent_the_pull_request(project, github):
    fork = github.fork()
    task = wrote(project, {"new.txt": "x\n"})
    assert project.client.publish(task.id).remote == "origin"
    assert (github.pulls[0].source, fork.pulls, github.origin.tip(task.branch)) == (fork, [], "")


def test_a_parent_that_git_cannot_reach_is_taken_as_last_fetched(project, github):
    github.fork()
    project.git("config", f"url.{project.folder}/nowhere.insteadOf", github.origin.url)
    assert project.client.publish(wrote(project, {"new.txt": "x\n"}).id).url == github.pulls[0].url
    project.commit({"private.txt": "not ready\n"})
    with pytest.raises(NeedsConsentError, match="upstream/main lacks"):
        project.client.publish(wrote(project, {"new.txt": "x\n"}).id)


def test_a_failure_of_gh_is_exit_1_and_a_pull_request_that_is_there_is_taken_up(project, github):
    task = wrote(project, {"new.txt": "x\n"})
    github.failure = 401
    assert "gh auth login" in project.cli("publish", task.id, status=1).stderr
    github.failure = None
    pull = github.origin.open_pull(task.branch, "By hand", "My words")
    assert (project.client.publish(task.id).url, pull.title, pull.body) == (pull.url, "By hand", "My words")


def test_our_own_push_is_replaced_but_never_a_reviewers_commit(project, github):
    task = wrote(project, {"new.txt": "x\n"})
    project.client.publish(task.id)
    project.git("commit", "--quiet", "--amend", "-m", "Reworded", cwd=task.worktree)
    project.client.publish(task.id)
    assert github.origin.git("log", "-1", "--format=%s", task.branch) == "Reworded"
    ours, theirs = github.origin.tip(task.branch), github.origin.commit(task.branch, {"theirs.txt": "y\n"})
    with pytest.raises(AgentViewError, match=r"1 commit .* that someone else added"):
        project.client.publish(task.id)

    project.git("pull", "--quiet", "--no-rebase", "origin", task.branch, cwd=task.worktree)
    project.client.publish(task.id)
    project.git("reset", "--quiet", "--hard", ours, cwd=task.worktree)
    with pytest.raises(AgentViewError, match="someone else added"):
        project.client.publish(task.id)
    assert github.origin.tip(task.branch) == theirs


def test_without_gh_the_branch_is_pushed_through_the_pre_push_hook(project):
    remote = project.folder / "remote.git"
    project.git("init", "--quiet", "--bare", str(remote))
    project.git("remote", "add", "box", str(remote))
    (tools := project.folder / "bin").mkdir()
    for found in (path for folder in os.get_exec_path(project.env) for path in Path(folder).glob("*")):
        if found.name != "gh" and not (tools / found.name).is_symlink():
            (tools / found.name).symlink_to(found)
    project.env["PATH"] = str(tools)
    task = wrote(project, {"new.txt": "x\n"})
    hook(project, "pre-push", "echo not on a Friday; exit 1")
    with pytest.raises(AgentViewError, match="not on a Friday"):
        project.client.publish(task.id)
    assert project.git("branch", cwd=remote) == ""
    hook(project, "pre-push", "true")
    assert "`gh` is not installed" in project.cli("publish", task.id).stderr
    assert project.git("show", f"{task.branch}:new.txt", cwd=remote) == "x"


def test_a_missing_or_unknown_remote_is_explained(project):
    task = wrote(project, {"new.txt": "x\n"})
    with pytest.raises(AgentViewError, match="git remote add"):
        project.client.publish(task.id)
    project.git("remote", "add", "origin", str(project.folder / "nowhere"))
    with pytest.raises(AgentViewError, match="Name one of: origin"):
        project.client.publish(task.id, remote="--mirror")


def test_a_worktree_that_is_behind_its_branch_undoes_no_commit(project, github):
    task = wrote(project, {"one.txt": "agent\n"})
    project.git("switch", "--quiet", "--detach", cwd=task.worktree)
    project.git("switch", "--quiet", task.branch)
    tip = project.commit({"two.txt": "mine\n"})
    project.git("switch", "--quiet", "main")
    with pytest.raises(AgentViewError, match="git switch"):
        project.client.publish(task.id)
    assert project.git("rev-parse", task.branch) == tip


def test_the_first_releases_commits_are_known_as_ours_after_a_rename(lone, github, first_install):
    script = lone.model.script(write("key.txt", "hunter2\n"), write("new.txt"), finish(), shell("rm key.txt"), finish())
    task_id = first_install.cli(lone, "run", script.prompt, "--permissions", "full").strip()
    first_install.cli(lone, "wait", task_id)
    first_install.cli(lone, "rename", task_id, "Another title")
    first_install.cli(lone, "supervisor", "stop")
    task = go_on(lone, lone.client.task(task_id))
    lone.client.publish(task_id)
    assert "hunter2" not in github.origin.git("log", "--patch", task.branch)

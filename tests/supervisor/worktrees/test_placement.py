"""Where a task starts, and what is refused before anything is made."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sessions.client import AgentViewError, Client, Options
from sessions.errors import NotTrustedError
from sessions.task import PORTS_PER_TASK
from sessions.workspace.git.repository import git_problem
from tests.supervisor.worktrees.helpers import another_round, branches, read, trust
from tests.support.scripts import ask, finish, shell, write


def dispatch_from(project, folder, *turns, env=None, **options):
    script = project.model.script(*turns, finish())
    return Client(folder, project.env | (env or {})).run(script.prompt, Options(permissions="full", **options))


def test_places_that_cannot_have_a_task(project):
    plain = project.folder / "plain"
    plain.mkdir()
    with pytest.raises(AgentViewError, match="not in a git repository"):
        dispatch_from(project, plain)
    project.git("init", "--quiet", cwd=plain)
    with pytest.raises(AgentViewError, match="no commits yet"):
        dispatch_from(project, plain)
    assert Client(plain, project.env).tasks() == []


def test_git_that_is_missing_or_too_old(project):
    programs = project.folder / "programs"
    programs.mkdir()
    assert "not found" in git_problem({"PATH": str(programs)})
    (programs / "git").write_text("#!/bin/sh\necho git version 2.30.2\n")
    (programs / "git").chmod(0o755)
    assert git_problem(project.env) is None
    project.client.tasks()
    with pytest.raises(AgentViewError, match=r"2\.38 or later.*2\.30\.2"):
        dispatch_from(project, project.repo, env={"PATH": str(programs)})


def test_bad_bases_and_branches_leave_nothing(project):
    project.git("branch", "fix/old")
    for base in ("nowhere", "--all", "", "main\nmain", "HEAD:one.txt", "main..main"):
        with pytest.raises(AgentViewError, match="no branch, tag or commit"):
            dispatch_from(project, project.repo, base=base)
    for branch in ("-x", "a..b", "a b", "HEAD", "", "refs/heads/x", "x" * 300):
        with pytest.raises(AgentViewError, match="cannot be a branch's name"):
            dispatch_from(project, project.repo, branch=branch)
    for branch in ("main", "main/more", "fix"):
        with pytest.raises(AgentViewError, match=r"is taken|cannot exist beside"):
            dispatch_from(project, project.repo, branch=branch)
    assert (project.client.tasks(), branches(project)) == ([], ["fix/old", "main"])


def test_one_branch_goes_to_one_of_several_dispatches(project):
    script = project.model.script(finish())
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(project.start, script, branch="wanted") for _ in range(4)]
    (winner,) = [attempt.result() for attempt in tries if not attempt.exception()]
    assert project.rest(winner).branch == "wanted"


def test_a_refused_dispatch_does_not_keep_its_branch(project):
    with pytest.raises(AgentViewError):
        dispatch_from(project, project.repo, branch="wanted", agent="no-such-agent")
    assert project.done(finish(), branch="wanted").branch == "wanted"


def test_a_branch_named_agent_is_no_obstacle(project):
    project.git("branch", "agent")
    assert project.done(finish()).branch.startswith("agent-")


def test_base_and_target_are_the_local_branch_at_dispatch(project):
    project.git("switch", "--quiet", "-c", "trunk")
    project.git("tag", "trunk")
    tip = project.commit({"one.txt": "unpushed\n"})
    task = project.start(project.model.script(finish()))
    project.git("switch", "--quiet", "main")
    assert (task.target, task.base, read(project.rest(task), "one.txt")) == ("trunk", tip, "unpushed\n")
    named = project.done(finish(), base="trunk")
    assert (named.target, named.base) == ("trunk", tip)


def test_a_detached_head_has_no_target(project):
    project.git("switch", "--quiet", "--detach")
    assert project.done(write("new.txt"), finish()).target is None


def test_sixteen_at_once_from_a_remote_tracking_base(project):
    project.git("remote", "add", "origin", str(project.repo))
    project.git("fetch", "--quiet", "origin")
    config = project.read(".git/config")
    scripts = [project.model.script(finish()) for _ in range(16)]
    with ThreadPoolExecutor(16) as pool:
        tasks = [project.rest(task) for task in pool.map(lambda one: project.start(one, base="origin/main"), scripts)]
    assert {task.target for task in tasks} == {"main"}
    assert len({port for task in tasks for port in range(task.port, task.port + PORTS_PER_TASK)}) == 160
    assert project.read(".git/config") == config


def test_ports_stay_the_same_from_round_to_round(project):
    note = shell("echo $PORT >> ports.txt")
    task = another_round(project, project.done(note, finish(), note, finish()))
    assert read(task, "ports.txt").split() == [str(task.port)] * 2


def test_dispatch_from_a_tasks_worktree_belongs_to_the_checkout(project):
    first = project.done(write("deep/file.txt"), write(".agent-view.toml", 'setup = "false"'), finish())
    second = project.rest(dispatch_from(project, Path(first.worktree, "deep")))
    assert (second.repo, second.target, second.base) == (str(project.repo), "main", first.base)


def test_git_dir_of_another_repository_is_ignored(project):
    other = project.folder / "other"
    project.git("init", "--quiet", str(other))
    env = {"GIT_DIR": str(other / ".git"), "GIT_WORK_TREE": str(other), "GIT_LITERAL_PATHSPECS": "1"}
    task = project.rest(dispatch_from(project, project.repo, write("new.txt"), env=env))
    assert project.git("show", f"{task.branch}:new.txt") == "x"
    assert project.git("for-each-ref", cwd=other) == ""


def test_a_bare_clone_with_linked_worktrees(project):
    bare, linked = project.folder / "bare.git", project.folder / "linked"
    project.git("clone", "--quiet", "--bare", str(project.repo), str(bare))
    project.git("worktree", "add", "--quiet", str(linked), "main", cwd=bare)
    tasks = [project.rest(dispatch_from(project, folder, write("new.txt"))) for folder in (bare, linked)]
    assert [(task.git_dir, task.target, task.diff.files) for task in tasks] == [(str(bare), "main", 1)] * 2

    shutil.rmtree(linked)
    project.client.discard(tasks[1].id)
    assert read(project.client.restore(tasks[1].id), "new.txt") == "x\n"


def test_commands_need_trust_again_after_each_change(project):
    project.write({".agent-view.toml": "# nothing yet\n"})
    assert project.client.repository().trusted
    project.write({".agent-view.toml": '\ufeffcheck = "true"\r\n'})
    with pytest.raises(NotTrustedError, match="agent-view trust"):
        dispatch_from(project, project.repo)
    shown = project.client.repository()
    assert (shown.trusted, shown.commands) == (False, {"check": "true"})
    project.client.trust(shown.digest)
    assert project.done(finish()).verified
    assert project.done(finish(), check="").check is None

    project.write({".agent-view.toml": 'check = "touch surprise"\n'})
    with pytest.raises(AgentViewError, match="changed since it was shown"):
        project.client.trust(shown.digest)
    with pytest.raises(NotTrustedError):
        dispatch_from(project, project.repo)


@pytest.mark.parametrize("text", ["check = ", "check = 1", 'permissions = "full"', "#" * 200_000], ids=range(4))
def test_a_broken_file_of_commands(project, text):
    with pytest.raises(AgentViewError, match=r"\.agent-view\.toml"):
        trust(project, text)


def test_files_leaves_out_the_ignored(project):
    project.write({".env": "", "new.txt": ""})
    assert project.client.files() == [".gitignore", "new.txt", "one.txt", "two.txt"]
    task = project.rest(project.start(project.model.script(write("own.txt"), ask())), "needs_input")
    assert project.client.files(task.id) == [".gitignore", "one.txt", "own.txt", "two.txt"]

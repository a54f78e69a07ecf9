"""Trees, diffs and the commit at the end of a round."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sessions.client import AgentViewError
from sessions.events import Notice
from sessions.task import DiffStat
from tests.supervisor.worktrees.helpers import another_round, collect_garbage, hook, in_worktree, put, read
from tests.support.scripts import ask, finish, shell, write

INNER_COMMIT = "git -C inner -c user.name=a -c user.email=a@b commit --allow-empty -m x"


def paths(project, task):
    return [file.path for file in project.client.diff(task.id).files]


def assert_committed(project, task):
    assert in_worktree(project, task, "status", "--porcelain", "--branch") == f"## {task.branch}"
    assert project.git("rev-parse", f"{task.branch}^{{tree}}") == task.tree


def test_a_round_is_committed_without_identity_hooks_or_signing(project):
    project.git("config", "--remove-section", "user")
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", "false")
    hook(project, "pre-commit", "exit 1")
    config = project.read(".git/config")
    task = project.done(write("new.txt"), finish("Added a file"))
    assert_committed(project, task)
    assert project.git("log", "-1", "--format=%an|%s|%b", task.branch) == f"Agent View|{task.title}|Added a file\n"
    assert project.read(".git/config") == config


def test_a_round_that_changes_nothing_keeps_the_earlier_work(project):
    task = another_round(project, project.done(write("new.txt"), finish()))
    assert task.diff == DiffStat(1, 1, 0)
    assert project.git("log", "--format=%an", f"main..{task.branch}") == "Tester"


@pytest.mark.parametrize("wander", ["true", "git switch -c elsewhere", "git switch --detach", "git branch -m renamed"])
def test_the_agents_own_commits_end_up_on_the_branch(project, wander):
    task = project.done(shell(f"{wander}; echo 1 > a; git add a; git commit -m Mine; echo 2 > b"), finish())
    assert_committed(project, task)
    assert project.git("log", "--format=%s", f"main..{task.branch}").splitlines() == [task.title, "Mine"]


def test_a_merge_left_half_done_is_concluded(project):
    task = project.done(
        write("one.txt", "agent\n"), finish(), shell("git merge main"), write("one.txt", "both\n"), finish()
    )
    tip = project.commit({"one.txt": "user\n"})
    task = another_round(project, task)
    assert_committed(project, task)
    assert project.git("rev-parse", f"{task.branch}^2") == tip
    assert "merge" not in in_worktree(project, task, "status")


def test_a_lock_left_by_a_killed_git_blocks_nothing(project):
    task = project.done(write("new.txt"), shell('touch "$(git rev-parse --git-dir)/index.lock"'), finish())
    assert_committed(project, task)


def test_checkpoints_leave_the_agents_index_alone(project):
    script = project.model.script(shell("touch staged loose; git add staged"), ask())
    task = project.rest(project.start(script), "needs_input")
    assert task.diff.files == 2
    assert in_worktree(project, task, "status", "--porcelain") == "A  staged\n?? loose"


def test_ignore_rules_are_followed_as_they_change(project):
    steps = write("build/out.txt"), write(".gitignore", "build/\n.env\n"), shell("touch .env; git add -f .env")
    assert paths(project, project.done(*steps, finish())) == [".env", ".gitignore"]


@pytest.mark.parametrize("commit", ["true", INNER_COMMIT, f"{INNER_COMMIT}; git add -A; git commit -m All"])
def test_a_repository_inside_the_worktree_is_reported_and_never_lost(project, commit):
    task = project.done(shell(f"git init inner; echo kept > inner/file; {commit}; touch outer"), finish())
    assert paths(project, task) == ["outer"]
    assert sum("inner" in notice.text for notice in project.events(task, Notice)) == 1
    project.client.discard(task.id)
    assert read(project.client.restore(task.id), "inner/file") == "kept\n"


def test_an_edit_by_hand_lapses_verified(project):
    task = project.done(write("new.txt"), finish(), check="true")
    assert project.client.task(task.id).verified
    put(task, "new.txt", "y\n")
    with ThreadPoolExecutor(4) as pool:
        assert not any(shown.verified for shown in pool.map(project.client.task, [task.id] * 4))
    assert project.client.checkpoints(task.id)[-1].label == "Edited by hand"


def test_changed_and_deleted_tests_are_flagged(project):
    tests = ["pkg/a_test.go", "src/FooTest.java", "test_b.py", "tests/c.py", "web/d.spec.ts"]
    project.commit({name: f"{name}\n" for name in (*tests, "latest.py", "contest/e.py", "tests/same.py")})
    edits = f"rm {tests[0]}; mv {tests[1]} src/Off.txt; echo skip | tee {' '.join(tests[2:])} latest.py contest/e.py"
    task = project.done(shell(edits), write("tests/test_new.py"), finish())
    assert list(task.changed_tests) == tests


def test_unusual_config_changes_nothing(project):
    steps = shell("mv one.txt uno.txt; printf 'a\\r\\nb\\n' > two.txt; echo x > é.txt"), finish()
    usual = project.client.diff(project.done(*steps).id)
    for name, value in {
        "diff.noprefix": "true",
        "diff.external": "false",
        "diff.renames": "false",
        "diff.context": "0",
        "color.ui": "always",
        "status.showUntrackedFiles": "no",
        "core.abbrev": "20",
        "core.safecrlf": "true",
        "core.ignoreStat": "true",
        "core.splitIndex": "true",
        "core.untrackedCache": "true",
    }.items():
        project.git("config", name, value)
    task = project.done(*steps)
    assert project.client.diff(task.id) == usual
    assert [(file.old_path, file.status) for file in usual.files] == [
        (None, "modified"),
        ("one.txt", "renamed"),
        (None, "added"),
    ]


def test_odd_names_and_bytes(project):
    task = project.done(finish())
    for name in ("-rf", ":(top)*", "tab\tand\nnewline", "quote\"'"):
        put(task, name, "x\n")
    Path(task.worktree, "binary").write_bytes(b"\0\1")
    Path(task.worktree, "latin").write_bytes(b"caf\xe9\n")
    if os.uname().sysname == "Linux":
        put(task, os.fsdecode(b"bad\xff"), "x\n")
    before = sorted(Path(task.worktree).iterdir())
    patch = project.client.diff(task.id)
    assert len(patch.files) == len(before) - 4 and "+caf?" in patch.text
    assert [file.path for file in patch.files if file.binary] == ["binary"]
    project.client.discard(task.id)
    project.client.restore(task.id)
    assert sorted(Path(task.worktree).iterdir()) == before


def test_huge_files_are_left_out_of_the_patch(project):
    task = project.done(shell("seq 600000 > huge.txt; mv one.txt uno.txt; rm two.txt; echo new > z.txt"), finish())
    patch = project.client.diff(task.id)
    assert patch.too_large == ("huge.txt",) and patch.files[0].added == 600_000
    headers = [line.split()[-1] for line in patch.text.splitlines() if line.startswith("diff --git")]
    assert headers == ["b/two.txt", "b/uno.txt", "b/z.txt"]


def test_a_diff_since_an_earlier_one(project):
    task = project.done(write("first.txt"), finish(), write("second.txt"), finish())
    seen = project.client.diff(task.id)
    another_round(project, task)
    collect_garbage(project)
    assert [file.path for file in project.client.diff(task.id, since=seen.tree).files] == ["second.txt"]
    for since in ("--output=x", "0" * 40):
        with pytest.raises(AgentViewError, match="not the tree"):
            project.client.diff(task.id, since=since)


def test_caches_stay_out_and_the_users_own_ignore_rules_hold(project):
    rules = Path(project.env["HOME"], ".config/git/ignore")
    rules.parent.mkdir(parents=True)
    rules.write_text("*.swp\n")
    project.commit({"old/__pycache__/a.pyc": ""})
    made = map(write, ("__pycache__/b.pyc", "node_modules/c.js", "fixture/node_modules/d.js", "e.swp"))
    task = project.done(*made, shell("rm -r old"), finish())
    assert paths(project, task) == ["fixture/node_modules/d.js", "old/__pycache__/a.pyc"]


def test_the_branch_never_moves_under_a_checkout_of_the_users(project):
    task = project.done(write("first.txt"), finish(), write("second.txt"), finish())
    in_worktree(project, task, "switch", "--quiet", "--detach")
    project.git("switch", "--quiet", task.branch)
    tip = project.git("rev-parse", "HEAD")
    with pytest.raises(AgentViewError, match="is checked out in"):
        project.client.rewind(task.id, 1)
    project.client.continue_(task.id, "More")
    assert f"is checked out in {project.repo}" in project.rest(task, "failed").error
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (tip, "")

    project.commit({"two.txt": "mine\n"})
    project.git("switch", "--quiet", "main")
    task = another_round(project, task)
    assert (paths(project, task), read(task, "two.txt")) == (["first.txt", "second.txt", "two.txt"], "mine\n")


def test_refreshing_takes_no_lock_from_an_agent_that_commits(project):
    commits = "for n in $(seq 40); do touch one.txt; echo $n > count; git add count && git commit -qm $n || exit; done"
    task = project.start(project.model.script(shell(commits), finish()))
    while project.client.task(task.id).active:
        project.client.diff(task.id)
    assert project.git("rev-list", "--count", f"main..{project.rest(task).branch}") == "40"


def test_looking_at_a_task_writes_neither_its_index_nor_the_checkouts(project):
    task = project.done(write("new.txt"), finish())
    indexes = list(project.repo.glob(".git/**/index"))
    before = [index.read_bytes() for index in indexes]
    for folder in (project.repo, task.worktree):
        os.utime(Path(folder, "one.txt"), (0, 0))  # a plain `git status` would now write the index
    for look in (project.client.diff, project.client.preview_merge, project.client.preview_discard):
        look(task.id)
    assert len(indexes) == 2 and [index.read_bytes() for index in indexes] == before

"""The commit that lands goes through the hooks and the signing of the user's checkout."""

import subprocess

import pytest

from sessions.events import CheckRan, Notice
from tests.supervisor.merging.helpers import (
    Gate,
    files_in,
    hook,
    in_background,
    land,
    picture,
    program,
    refused,
    subjects,
    wrote,
)
from tests.support.programs import needs
from tests.support.project import is_running


def test_a_hook_sees_the_change_and_can_refuse_it(project):
    task = wrote(project, {"one.txt": "TODO\n"})
    hook(project, "pre-commit", "git diff --cached --name-only | xargs grep -H TODO && exit 1; exit 0")
    for strategy in ("squash", "merge", "rebase"):
        assert "one.txt:TODO" in refused(project, task, strategy=strategy).refusal, strategy


def test_a_merge_commit_runs_its_own_hook(project):
    task = wrote(project, {"one.txt": "agent\n"})
    hook(project, "pre-merge-commit", "echo no merges here; exit 1")
    assert "no merges here" in refused(project, task, strategy="merge").refusal


def test_message_hooks_and_post_merge_run(project):
    task = wrote(project, {"one.txt": "agent\n"})
    hook(project, "commit-msg", 'printf "\\nTicket: 7\\n" >> "$1"')
    hook(project, "post-merge", "echo saw $(cat one.txt) in $PWD; exit 1")
    land(project, task)
    assert project.git("log", "-1", "--format=%(trailers:key=Ticket,valueonly)").strip() == "7"
    assert f"saw agent in {project.repo}" in project.events(task, Notice)[-1].text


@pytest.mark.parametrize("folder", ["local/hooks", "hooks"], ids=["ignored", "tracked"])
def test_hooks_come_from_the_checkout_and_never_from_the_task(project, folder):
    program(project.repo / folder / "pre-commit", "echo the user\\'s hook; exit 1")
    project.git("add", ".")
    project.commit({"three.txt": "x\n"})
    project.git("commit", "--quiet", "--allow-empty", "-m", "Add hooks")
    project.git("config", "core.hooksPath", folder)
    task = wrote(project, {f"{folder}/pre-commit": "#!/bin/sh\nexit 0\n", "one.txt": "agent\n"})
    assert "the user's hook" in refused(project, task).refusal


def test_hooks_find_dependencies_and_cannot_commit_them(project):
    task = wrote(project, {"local/lint": "echo linted\n", "one.txt": "agent\n"})
    (project.repo / ".git/info/exclude").write_text("node_modules/\n")
    program(project.repo / "node_modules/.bin/checkout-tool", "exit 0")
    hook(project, "pre-commit", "sh local/lint && checkout-tool && git add --all")
    land(project, task)
    assert project.git("ls-files").split() == [".gitignore", "one.txt", "two.txt"]


def test_a_hook_never_touches_the_tasks_files(project):
    task = wrote(project, {"local/data": "precious\n", "one.txt": "agent\n"})
    own = files_in(task.worktree)
    hook(project, "pre-commit", "git reset --hard; git clean -fdx; exit 1")
    refused(project, task)
    assert files_in(task.worktree) == own


def test_files_that_a_hook_rewrites_are_checked_before_they_land(project):
    task = wrote(project, {"one.txt": "good\n"}, check="grep good one.txt")
    hook(project, "pre-commit", "echo bad > one.txt; git add one.txt")
    assert "check fails" in refused(project, task).refusal
    hook(project, "pre-commit", "echo good and tidy > one.txt; git add one.txt")
    land(project, task)
    assert project.read("one.txt") == "good and tidy\n"
    assert project.events(task, CheckRan)[-1].tree == project.git("rev-parse", "main^{tree}")


def sign_with_ssh(project, passphrase):
    key = project.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", key], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingKey": str(key), "commit.gpgSign": "true"}.items():
        project.git("config", name, value)


@needs("ssh-keygen")
def test_the_commit_is_signed(project):
    sign_with_ssh(project, "")
    task = wrote(project, {"one.txt": "agent\n"})
    land(project, task)
    assert "BEGIN SSH SIGNATURE" in project.git("cat-file", "commit", "main")
    assert subjects(project)[0] == task.title


@needs("ssh-keygen")
def test_a_locked_key_is_a_refusal_and_not_a_hang(project):
    sign_with_ssh(project, "a passphrase")
    assert "passphrase" in refused(project, wrote(project, {"one.txt": "agent\n"})).refusal


def test_signing_is_kept_away_from_the_dashboards_terminal(project):
    project.env["GPG_TTY"] = str(project.folder / "terminal")
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", str(program(project.folder / "gpg", 'echo PIN: > "$GPG_TTY"; exit 2')))
    assert "signing key" in refused(project, wrote(project, {"one.txt": "agent\n"})).refusal
    assert not (project.folder / "terminal").exists()


def test_a_hook_cannot_rewrite_the_targets_history(project):
    project.commit({"two.txt": "later\n"})
    task = wrote(project, {"one.txt": "agent\n"})
    hook(project, "post-commit", "git reset --soft HEAD~2")
    assert "rewrote" in refused(project, task).refusal


def test_stop_ends_a_hook_that_hangs(project):
    gate, task = Gate(project), wrote(project, {"one.txt": "agent\n"})
    hook(project, "pre-commit", gate.line)
    before = picture(project)
    gate.shut()
    merge = in_background(project.client.merge, task.id)
    git = gate.reached()
    assert project.client.task(task.id).activity == "Running hooks"
    project.client.stop(task.id)
    assert "stopped" in merge.result(120)[0].refusal
    assert (picture(project), is_running(git)) == (before, False)

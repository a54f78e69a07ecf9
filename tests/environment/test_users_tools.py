"""Programs that developers hang on their repository keep working, in a task and after it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from sessions.client import Client, Options
from sessions.events import Notice
from tests.environment.helpers import attempt, commit_all, sh
from tests.supervisor.merging.helpers import land, program
from tests.supervisor.worktrees.helpers import add_submodule, trust
from tests.support.programs import needs
from tests.support.scripts import finish, shell, write


@needs("git-lfs")
def test_git_lfs(project, confined):
    sh(project, "git lfs install; git lfs track '*.png'; echo pixels > logo.png")
    commit_all(project)
    task, told = attempt(project, shell("echo more >> logo.png; git status --short"), permissions=confined)
    assert told[0].split() == ["M", "logo.png"]
    land(project, task)
    assert project.read("logo.png") == "pixels\nmore\n" and "git-lfs" in project.git("show", "main:logo.png")


@needs("git-crypt")
def test_an_unlocked_git_crypt(project, confined):
    sh(project, "git-crypt init")
    sh(project, "mv .git/config .git/filters; git config include.path filters")  # as if they were set globally
    project.commit({".gitattributes": "prices.txt filter=git-crypt diff=git-crypt\n", "prices.txt": "plain\n"})
    task, told = attempt(project, shell("echo more >> prices.txt; git status --short"), permissions=confined)
    assert told[0].split() == ["M", "prices.txt"]
    land(project, task)
    assert project.read("prices.txt") == "plain\nmore\n"
    assert sh(project, "git cat-file blob main:prices.txt | head -c 9") == "\0GITCRYPT"


@needs("direnv")
@pytest.mark.parametrize(
    ("permissions", "allowed"),
    [("unconfined", False), ("unconfined", True), ("bubblewrap", True), ("landlock", True)],
    indirect=["permissions"],
)
def test_direnv_trusts_a_worktree_as_it_does_the_checkout(project, permissions, allowed):
    program(project.repo / "bin/report", "grep -q agent one.txt")
    project.write({".envrc": "PATH_add bin\n"})
    commit_all(project)
    sh(project, "direnv allow" if allowed else "true")
    task, _ = attempt(project, write("one.txt", "agent\n"), check="direnv exec . report", permissions=permissions)
    assert task.ready == allowed


@needs
@pytest.mark.skipif(not shutil.which("rustc"), reason="needs Rust")
@pytest.mark.parametrize(
    ("permissions", "named_in"),
    [("unconfined", "config"), ("bubblewrap", "environment"), ("landlock", "environment")],
    indirect=["permissions"],
)
def test_a_shared_cargo_folder_does_not_stand_in_for_the_tasks_code(project, permissions, named_in):
    toolchain = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True).stdout.strip()
    if not toolchain:
        pytest.skip("needs a Rust toolchain")
    project.env["PATH"] = f"{toolchain}/bin:{project.env['PATH']}"  # rustup would not work from a scratch home
    shared = project.folder / "user/built"
    if named_in == "config":
        sh(project, f"mkdir ~/.cargo; echo 'build.target-dir = \"{shared}\"' > ~/.cargo/config.toml")
    else:
        project.env["CARGO_TARGET_DIR"] = str(shared)
    sh(project, "cargo init --lib --name adder && cargo generate-lockfile")
    commit_all(project)
    task, _ = attempt(project, write("src/lib.rs", "#[test] fn fails() { panic!() }"), permissions=permissions)
    sh(project, "cargo test --lib")
    ran = project.client.check(task.id, "cargo test --lib")
    assert not ran.passed and "1 failed" in ran.text


def test_git_reads_a_submodule_in_the_sandbox(project, confined):
    add_submodule(project)
    _, told = attempt(project, shell("git status --short; git -C library log --format=%s"), permissions=confined)
    assert told == ["Start"]


def test_the_sandbox_sees_what_the_set_up_put_in_the_users_cache(project, confined):
    place = "${XDG_CACHE_HOME:-$HOME/.cache}/pypoetry/virtualenvs/shop"
    trust(project, f'setup = "mkdir -p {place}"\ncheck = "ls {place}"')
    assert attempt(project, write("one.txt"), permissions=confined)[0].ready


@pytest.mark.parametrize(
    "install",
    [
        'ln -sf "$PWD/hooks/pre-commit" "$(git rev-parse --git-path hooks)"',
        'hook=$(git rev-parse --git-path hooks)/pre-commit; printf "#!/bin/sh\\n$PWD/hooks/pre-commit" > "$hook"; '
        'chmod +x "$hook"',
        'git config core.hooksPath "$PWD/hooks"',
    ],
    ids=["link", "script", "setting"],
)
def test_hooks_that_the_set_up_installs_keep_working(project, install):
    program(project.repo / "hooks/pre-commit", "! grep -q BAD one.txt")
    program(project.repo / "bootstrap", install)
    commit_all(project)
    sh(project, "./bootstrap")
    trust(project, 'setup = "./bootstrap"')
    task = land(project, project.done(write("new.txt"), finish()))
    assert any("put back" in notice.text for notice in project.events(task, Notice))
    sh(project, "echo good > one.txt; git commit -qam Good")
    sh(project, "echo BAD > one.txt; git commit -qam Bad", status=1)


def test_the_agent_is_told_of_the_folder_it_was_started_from_and_its_rules(project):
    project.commit({"apps/kiosk/AGENTS.md": "Kiosk rules", "apps/till/AGENTS.md": "Till rules"})
    script = project.model.script(finish())
    task = Client(project.repo / "apps/kiosk", project.env).run(script.prompt, Options(permissions="full"))
    assert project.rest(task).folder == "apps/kiosk"
    first = script.seen[0].text
    assert "apps/kiosk" in first and "Kiosk rules" in first and "Till rules" not in first


def test_worktrees_go_where_the_path_has_no_space(lone):
    del lone.env["AGENT_VIEW_HOME"]
    lone.env["XDG_DATA_HOME"] = str(lone.folder / "user/Application Support")
    try:  # by the command line alone, since a `Client` would take this process's home
        prompt = lone.model.script(write("one.txt"), finish()).prompt
        task = json.loads(lone.cli("run", prompt, "--wait", "--json").stdout)
        assert Path(task["worktree"]).is_relative_to(lone.folder / "user/.agent-view/worktrees")
        lone.cli("merge", task["id"])
    finally:
        lone.cli("supervisor", "stop")
        lone.env["AGENT_VIEW_HOME"] = str(lone.home)

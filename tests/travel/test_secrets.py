"""No secret that can be known goes into an export."""

import subprocess
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from sessions.supervisor.commands.travel.redaction import KnownSecrets
from tests.support.project import KEY
from tests.support.scripts import finish, shell, write
from tests.support.travel import carry, export, members_of, notes_of

SECRET = "tr0ub4dor-and-3"


def everything_in(file, there):
    """With git's objects unpacked."""
    there.client.import_(file)
    objects = subprocess.check_output(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=there.repo, env=there.env
    )
    return b"\n".join([objects, *members_of(file).values()]).decode(errors="replace")


def test_what_commands_printed_is_hidden(project, there):
    project.env |= {"DEPLOY_TOKEN": SECRET, "DATABASE_URL": "postgres://app:db-pa55word@db/shop", "MOOD": "sanguine-1"}
    project.write({".env": "STRIPE_KEY='from-dot-env-77'\n"})
    project.commit({".worktreeinclude": ".env\n"})
    there.git("fetch", "--quiet")
    project.git("remote", "add", "origin", "https://me:remote-pa55word@example.invalid/shop.git")
    token = f"ghp_{'a1' * 18}"
    printing = f"echo $DEPLOY_TOKEN $DATABASE_URL {token}; cat .env; git remote -v; seq 20000; echo $DEPLOY_TOKEN"
    task = project.done(shell(printing), write("a.txt"), finish(f"Used {SECRET}"), check="echo $DEPLOY_TOKEN")
    (left,) = project.client.export(task.id, to=project.folder / "carried")
    held = everything_in(Path(left.place), there)
    for secret in (SECRET, KEY, "db-pa55word", "from-dot-env-77", "remote-pa55word", token, "sanguine-1", "127.0.0.1"):
        assert secret not in held
    assert "STRIPE_KEY='[hidden]'" in held and "example.invalid/shop.git" in held
    assert "Its ignored files stayed behind: .env" in left.notes
    assert SECRET in project.client.checks(task.id)[0].text


@pytest.mark.parametrize("padding", [0, 9_000_000])
def test_a_secret_in_its_files_refuses_the_export(project, padding):
    project.env["DEPLOY_TOKEN"] = SECRET
    leak = shell(f"(head -c {padding} /dev/zero; echo $DEPLOY_TOKEN) > deploy.cfg")
    clean, task = project.done(finish()), project.done(leak, finish())
    with pytest.raises(AgentViewError, match=r"deploy\.cfg has the value of DEPLOY_TOKEN") as refusal:
        export(project, clean, task)
    assert SECRET not in str(refusal.value) and not (project.folder / "carried").exists()


@pytest.mark.parametrize(
    "turns",
    [
        (shell("echo $DEPLOY_TOKEN > deploy.cfg"), shell("rm deploy.cfg")),
        (write("keys.env", "API_KEY=written-by-it-9\n"), write(".gitignore", "keys.env\n")),
    ],
)
def test_checkpoints_that_hold_a_secret_stay_behind(project, there, turns):
    project.env["DEPLOY_TOKEN"] = SECRET
    task = project.done(*turns, write("a.txt"), finish())
    held = everything_in(export(project, task), there)
    (moved,) = there.client.tasks()
    assert SECRET not in held and "written-by-it-9" not in held and "checkpoints and commits stayed behind" in held
    assert [point.tree for point in there.client.checkpoints(moved.id)] == [task.tree]
    assert not there.client.merge(moved.id)[0].refusal


def test_a_private_file_that_the_agent_committed_stays_behind(project, there):
    project.write({".env": "nothing marks this as a secret\n"})
    project.commit({".worktreeinclude": ".env\n"})
    there.git("fetch", "--quiet")
    task = project.done(shell("git add -f .env; git commit -qm Oops"), write("a.txt"), finish())
    assert "nothing marks this" not in everything_in(export(project, task), there)


def test_a_password_that_the_repository_already_has_holds_nothing_up(project):
    project.env["DB_PASSWORD"] = "only-for-tests"
    project.commit({"compose.yml": "password: only-for-tests\n"})
    task = project.done(shell("echo 'port: 1' >> compose.yml"), finish())
    assert project.client.export(task.id, to=project.folder / "carried")[0].notes == ()


def test_a_secret_that_a_restart_lost_is_reported(lone):
    lone.env["DEPLOY_TOKEN"] = SECRET
    task = lone.done(finish())
    lone.client.stop_supervisor()
    del lone.env["DEPLOY_TOKEN"]
    assert "restarted without DEPLOY_TOKEN" in lone.cli("export", task.id, "--to", "../carried").stderr


def test_a_check_that_lost_a_secret_is_set_aside(project, there):
    project.env["DEPLOY_TOKEN"] = SECRET
    check = f"grep -q {SECRET} a.txt"  # to grep, [hidden] is any one of those letters
    task = project.done(write("a.txt", "nothing\n"), finish())
    assert not project.client.check(task.id, check).passed
    project.client.add_item(task.id, "Deploy", check=check)
    (arrived,) = carry(project, there, task)
    assert (arrived.task.check, arrived.task.goal.items[-1].check) == (None, None)
    assert "Its check had a secret in it" in notes_of(arrived) and "lost its check, which had a" in notes_of(arrived)


def test_a_setting_whose_name_looks_secret_holds_nothing_up(project):
    project.write({".env": "NEXTAUTH_URL=http://localhost:3000\n"})
    task = project.done(write("README.md", "Open http://localhost:3000\n"), finish())
    assert not any(b"[hidden]" in held for held in members_of(export(project, task)).values())


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("KEYCLOAK_URL", "https://id.example.com:8443/realms/shop", False),
        ("GOPRIVATE", "github.com/acme", False),
        ("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "./service-account.json", False),
        ("AUTH_URL", "https://id.example.com/login?token=abc", True),
        ("AUTH_URL", "https://id.example.com/9f8e7d6c5b4a", True),
        ("WEBHOOK_URL", "https://eo1a2b3c.example.com", True),
        ("SLACK_WEBHOOK_PATH", "T000/B000/a1b2c3d4", True),
        ("DB_PASSWORD", "correct-horse-battery", True),
    ],
)
def test_settings_are_told_from_secrets(name, value, is_secret):
    (secrets := KnownSecrets()).add_variables({name: value})
    assert (secrets.hide(value) != value) == is_secret


def test_unpushed_commits_that_hold_a_secret_are_said_to_stay_behind(project, there):
    there.env["DEPLOY_TOKEN"] = SECRET
    base = there.commit({"deploy.cfg": SECRET})
    (left,) = there.client.export(there.done(write("a.txt"), finish()).id, to=project.folder / "carried")
    assert f"Only a clone that has commit {base[:12]}" in notes_of(left)

"""`host add`, `host status` and `host remove`."""

import json
import shutil
import subprocess

import pytest

from sessions.client import AgentViewError, Client
from tests.support.box import Box, program
from tests.support.project import eventually, is_running
from tests.support.scripts import finish, write

pytestmark = pytest.mark.elsewhere


def test_a_host_is_added_shown_and_removed(lone, new_box):
    assert "no host" in lone.cli("host", "status").stdout
    mine = lone.done(write("mine.txt"), finish())
    lone.commit({".agent-view.toml": 'check = "true"\n'})
    lone.git("remote", "add", "origin", "https://me:token@example.invalid/o/shop.git")
    lone.git("config", "branch.main.remote", "https://me:token@example.invalid/o/shop.git")
    program(lone.repo / ".git/hooks/pre-commit", "true")
    lone.configure('permissions = "ask"\n[notify]\nurls = ["ntfys://example.invalid/secret-topic"]\n')
    added = lone.cli("host", "add", "box")
    there = new_box.folder / "agent-view/repo"
    assert f"Tasks run on box, in {there}." in added.stdout and "Connected" in added.stdout
    for note in ("commit hooks are not installed", "less [notify]", "agent-view trust", "keeps 1 open task"):
        assert note in added.stderr
    assert (new_box.home / "config.toml").read_text() == 'permissions = "ask"\n'
    assert lone.git("remote", "get-url", "origin", cwd=there) == "https://example.invalid/o/shop.git"
    assert "token" not in (there / ".git/config").read_text()
    assert (there / "one.txt").exists() and lone.client.tasks() == []
    assert json.loads(lone.cli("host", "status", "--json").stdout)["connected"]
    assert lone.client.supervisor_pid() == new_box.client.supervisor_pid() is not None
    assert "host remove" in lone.cli("host", "add", "other", status=1).stderr

    lone.client.trust()
    theirs = lone.done(write("theirs.txt"), finish())
    link = int(next(lone.home.glob("links/*/state/supervisor.pid")).read_text())
    assert "box keeps 1 open task" in lone.cli("host", "remove").stderr
    assert [task.id for task in lone.client.tasks()] == [mine.id]
    assert "agent-view-host" not in lone.git("for-each-ref")
    eventually(lambda: not is_running(link))
    lone.client.add_host("box")
    lone.cli("merge", theirs.id)
    assert lone.read("theirs.txt") == "x\n"


def test_a_host_that_cannot_be_used_says_why_and_is_not_added(lone, new_box):
    def refusal(destination="box", path=new_box.repo):
        with pytest.raises(AgentViewError) as refused:
            lone.client.add_host(destination, path)
        assert lone.client.host() is None
        return str(refused.value)

    assert "no destination" in refusal("-oProxyCommand=true")
    assert "--path" in refusal("box:shop")
    assert "neither empty nor" in refusal(path=new_box.bin)
    lone.git("init", "--quiet", str(new_box.repo))
    new_box.git("-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit", "--allow-empty", "-m", "Other")
    assert "another repository" in refusal()
    program(new_box.bin / "agent-view", '[ "$1" = --version ] && echo agent-view 0.1.0 || exit 2')
    assert "0.1.0" in (said := refusal()) and "pipx install --force" in said
    program(new_box.bin / "agent-view", "exit 127")
    assert "was not found on box. Install it" in refusal()
    (new_box.folder / "user.pub").write_text("")
    assert "ssh-add" in refusal()
    with pytest.raises(AgentViewError, match="not in a git checkout"):
        Client(lone.folder, lone.env).add_host("box")


def test_a_copy_or_another_clone_gets_no_way_into_the_checkout_and_a_move_keeps_the_host(lone, new_box):
    (client := lone.client).add_host("box")
    shutil.copytree(lone.repo, copy := lone.folder / "other/repo")
    assert "is a copy of" in lone.cli("list", cwd=copy, status=1).stderr
    lone.cli("host", "remove", cwd=copy)
    assert "serves another clone" in lone.cli("host", "add", "box", cwd=copy, status=1).stderr
    lone.repo = lone.repo.rename(lone.folder / "moved")
    with pytest.raises(AgentViewError, match="is gone"):
        client.tasks()
    lone.client.merge(lone.done(write("a.txt"), finish()).id)
    assert lone.read("a.txt") == "x\n" and not (lone.home / "state/tasks.db").exists()
    shutil.rmtree(new_box.folder / "agent-view")
    assert "add the host again" in lone.cli("list", status=1).stderr


def test_the_users_git_settings_and_a_talkative_shell_are_not_in_the_way(lone):
    box = Box(lone, 'ForceCommand printf Welcome; eval "$SSH_ORIGINAL_COMMAND"')
    settings = {"push.pushOption": "ci.skip", "push.gpgSign": "true", "core.sshCommand": "false", "fetch.prune": "true"}
    for name, value in settings.items():
        lone.git("config", name, value)
    program(lone.repo / ".git/hooks/pre-push", "false")
    try:
        box.add()
        task = lone.done(write("a.txt"), finish())
        assert lone.client.export(task.id, to="../carried") and not lone.client.merge(task.id)[0].refusal
        assert lone.read("a.txt") == "x\n"
    finally:
        box.close()


def test_an_sshd_that_forwards_nothing_is_named(lone):
    box = Box(lone, "AllowStreamLocalForwarding no")
    try:
        assert "AllowStreamLocalForwarding" in lone.cli("host", "add", "box", status=1).stderr
    finally:
        box.close()


def test_a_connection_that_the_user_opened_serves_where_ssh_cannot_log_in_alone(lone, new_box):
    config = new_box.ssh_config.read_text()
    new_box.ssh_config.write_text(f"ControlPath /tmp/agent-view-test-{new_box.wire.port}\n{config}")
    ssh = [lone.folder / "bin/ssh", "box"]
    with subprocess.Popen([*ssh, "-MN"]) as master:
        try:
            eventually(lambda: subprocess.run([*ssh, "-O", "check"], capture_output=True).returncode == 0)
            (new_box.folder / "user.pub").write_text("")
            new_box.add()
            lone.client.merge(lone.done(write("a.txt"), finish()).id)
            assert lone.read("a.txt") == "x\n"
        finally:
            master.terminate()

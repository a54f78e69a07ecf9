"""Hooks that git's config defines behave as hooks in files."""

import pytest

from tests.supervisor.merging.helpers import land, refused, wrote


def define(project, event, command, name=None):
    project.git("config", f"hook.{name or f'my {event}'}.command", f"{command} #")
    project.git("config", "--add", f"hook.{name or f'my {event}'}.event", event)


def test_one_sees_the_files_and_can_refuse(modern):
    task = wrote(modern, {"one.txt": "TODO\n"})
    define(modern, "pre-commit", "! grep -H TODO one.txt")
    assert "one.txt:TODO" in refused(modern, task).refusal


def test_each_runs_once(modern):
    task, log = wrote(modern, {"one.txt": "agent\n"}), modern.folder / "log"
    events = ["pre-merge-commit", "pre-commit", "commit-msg", "post-commit", "post-merge"]
    for event in events:
        define(modern, event, f"echo {event} $(cat one.txt) >> {log}")
    land(modern, task, strategy="merge")
    assert log.read_text().splitlines() == [f"{event} agent" for event in events]


@pytest.mark.parametrize("event", ["reference-transaction", "post-index-change", "post-checkout"])
def test_our_own_bookkeeping_sets_none_off(modern, event):
    task, log = wrote(modern, {"one.txt": "agent\n"}), modern.folder / "log"
    define(modern, event, f"touch {log}", name="a=b.c")
    land(modern, task)
    assert not log.exists()


def test_a_push_runs_its_hook_once(modern):
    log = modern.folder / "log"
    modern.git("init", "--quiet", "--bare", str(modern.folder / "remote.git"))
    modern.git("remote", "add", "origin", str(modern.folder / "remote.git"))
    define(modern, "pre-push", f"echo pushed >> {log}")
    modern.client.publish(wrote(modern, {"one.txt": "agent\n"}).id)
    assert log.read_text() == "pushed\n"


def test_one_that_names_a_worktree_is_pointed_at_the_checkout(project):
    task = wrote(project, {"one.txt": "agent\n"})
    project.git("config", "hook.lint.command", f"{task.worktree}/lint --all")
    project.client.discard(task.id)
    assert project.git("config", "hook.lint.command") == f"{project.repo}/lint --all"

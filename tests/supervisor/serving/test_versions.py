"""Clients and supervisors of different installs, each really installed."""

import contextlib
import os
import shutil
import signal
import threading
from pathlib import Path

import psutil
import pytest

from sessions.errors import DisconnectedError, UnresponsiveError
from sessions.events import Notice, Reply, TaskChanged
from sessions.rpc import reaching
from sessions.version import __version__
from tests.support.dashboard import dashboard
from tests.support.installs import Install
from tests.support.project import KEY, Project, eventually, is_running
from tests.support.scripts import finish, shell, write

pytestmark = pytest.mark.supervisors

DISPATCH = "sessions/supervisor/commands/dispatch.py"
WITH_A_NEW_OPTION = (
    "import sys, sessions.client as c; print(c.Client().run(sys.argv[1], c.Options(colour='Teal')).title)"
)
ADD_AN_ITEM_WHILE_MERGED = """
import sys
from sessions.client import Client

client, task = Client(), sys.argv[1]
client.merge(task)
client.add_item(task, "More")
client.unmerge(task)
client.stop_supervisor()
"""
OLD_DASHBOARD = """
import asyncio
from agent_view.tui.app import Dashboard
from sessions.client import Client

async def main():
    async with Dashboard(Client()).run_test(size=(160, 45)) as pilot:
        async with asyncio.timeout(60):
            while "Made it" not in "".join(strip.text for strip in pilot.app.screen._compositor.render_strips()):
                await asyncio.sleep(0.1)

asyncio.run(main())
"""


@pytest.fixture
def copy(tmp_path):
    return Install.of_this_code(tmp_path / "copy")


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """It has a new option, a new kind of event, and a new value in an old kind."""
    copy = Install.of_this_code(tmp_path_factory.mktemp("later"))
    copy.edit("sessions/task.py", "    attempts: int = 1\n", "    attempts: int = 1\n    colour: str = ''\n")
    copy.edit(DISPATCH, "title_for(call.prompt", "call.options.colour or title_for(call.prompt")
    copy.edit("sessions/events.py", "Message = ", "class Novelty(_LogEntry, frozen=True):\n    pass\n\nMessage = ")
    copy.edit("sessions/events.py", "    | Notice\n", "    | Notice\n    | Novelty\n")
    copy.edit("sessions/events.py", '"warning", "error"]', '"warning", "error", "cheer"]')
    copy.edit(DISPATCH, "import Notice, UserMessage", "import Notice, Novelty, UserMessage")
    copy.edit(DISPATCH, ", *told)", ", Novelty(), Notice(text='Hi', level='cheer'), *told)")
    return copy


@pytest.fixture
def on_later(tmp_path, module_home, model, later):
    """A repository on a supervisor of the later install."""
    project = Project(tmp_path, module_home, model)
    if not project.client.supervisor_pid():
        later.cli(project, "list")
    return project


def held_in_a_step(project):
    release = threading.Event()
    turns = (shell("echo ${DEPLOY_TOKEN:+ran} >> runs"), finish())
    script = project.model.script(lambda _: release.wait(60) and turns[0], turns[1])
    project.env["DEPLOY_TOKEN"] = "private"
    task = project.start(script)
    eventually(lambda: script.seen)
    del project.env["DEPLOY_TOKEN"]
    return task, script, release


def runs_from(project):
    return psutil.Process(project.client.supervisor_pid()).cmdline()[0]


def test_a_newer_client_replaces_the_supervisor_at_a_step_boundary(lone, copy):
    copy.edit("sessions/version.py", __version__, "999.0.0")
    task, script, release = held_in_a_step(lone)
    old = lone.client.supervisor_pid()
    del lone.env["OPENAI_API_KEY"]
    assert task.id in copy.cli(lone, "list") and lone.client.supervisor_pid() == old
    release.set()

    assert Path(lone.rest(task).worktree, "runs").read_text() == "ran\n"
    assert not is_running(old) and runs_from(lone) == copy.python
    assert "unknown" not in script.seen[1].results[0] and script.seen[1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("outgoing", ["this code", "first release"])
def test_a_new_option_waits_for_the_supervisor_that_can_honour_it(lone, later, first_install, outgoing):
    if outgoing == "first release":
        release = threading.Event()
        script = lone.model.script(lambda _: release.wait(60) and write("runs", "ran\n"), finish())
        task_id = first_install.cli(lone, "run", script.prompt).strip()
        eventually(lambda: script.seen)
    else:
        task, script, release = held_in_a_step(lone)
        task_id = task.id
    asking = later.start(lone, "-c", WITH_A_NEW_OPTION, lone.model.script(finish()).prompt)
    threading.Timer(2, release.set).start()

    assert asking.communicate()[0] == "Teal\n"
    assert Path(lone.rest(lone.client.task(task_id)).worktree, "runs").read_text() == "ran\n"
    assert len(lone.client.tasks()) == 2


def test_the_first_releases_supervisor_answers_what_it_knows_and_then_makes_way(lone, first_install):
    first_install.cli(lone, "list")
    old = lone.client.supervisor_pid()
    task = lone.done(write("new.txt"), finish(), check="test -s new.txt")
    assert lone.client.check(task.id).passed and not is_running(old)


async def test_a_client_passes_over_what_only_a_newer_supervisor_knows(on_later, later):
    async with dashboard(on_later) as user:
        task = on_later.start(on_later.model.script(write("new.txt"), finish("Made it")))
        await user.sees("Made it")
    assert '"novelty"' in later.cli(on_later, "logs", task.id, "--json")
    logged = on_later.client.events(task.id)
    assert any(isinstance(event, Reply) for event in logged) and not on_later.events(task, Notice)
    with on_later.client.follow(task.id) as updates:
        assert list(iter(iter(updates).__next__, TaskChanged(task=on_later.client.task(task.id)))) == logged


def test_a_dashboard_of_the_first_release_is_sent_only_what_it_knows(on_later, first_install):
    watching = first_install.start(on_later, "-c", OLD_DASHBOARD)
    task = on_later.done(write("new.txt"), finish("Made it"))
    assert (watching.communicate()[1], watching.returncode) == ("", 0)
    assert "new.txt" in first_install.cli(on_later, "logs", task.id)


def test_a_supervisor_is_replaced_when_its_code_is(lone, copy):
    copy.cli(lone, "list")
    copy.edit(DISPATCH, "title_for(call.prompt", "title_for('From the new code'")
    assert lone.done(finish()).title == "From the new code"
    assert runs_from(lone) == copy.python


def test_a_listing_notices_a_file_that_an_installer_replaced(lone, copy):
    copy.cli(lone, "list")
    old = lone.client.supervisor_pid()
    Path(shutil.copy(copy.packages / DISPATCH, lone.folder)).replace(copy.packages / DISPATCH)
    assert lone.client.tasks() == [] and lone.client.supervisor_pid() != old


def test_an_outdated_supervisor_loads_none_of_its_successors_code(lone, copy):
    copy.cli(lone, "list")
    task, _, release = held_in_a_step(lone)
    copy.edit("sessions/supervisor/commands/backlogs.py", "_HAD = ", "from sessions.errors import NOVELTY\n_HAD = ")
    copy.edit("sessions/errors.py", "class AgentViewError", "NOVELTY = 1\nclass AgentViewError")
    threading.Timer(1, release.set).start()
    assert "Fix it" in str(lone.client.batch(text="- [ ] Fix it", dry_run=True))
    lone.rest(task)


@pytest.mark.parametrize("removed", ["bin", "lib"])
def test_a_supervisor_whose_install_is_gone_makes_way_for_the_callers(lone, copy, removed):
    copy.cli(lone, "list")
    shutil.rmtree(copy.folder / removed)
    assert lone.done(write("new.txt"), finish()).diff.files == 1
    assert runs_from(lone) != copy.python


def test_two_installs_of_one_version_leave_each_other_be(project, copy):
    project.client.tasks()
    pid = project.client.supervisor_pid()
    copy.cli(project, "list")
    assert project.client.tasks() == [] and project.client.supervisor_pid() == pid


def test_a_frozen_supervisor_is_reported_before_a_call_and_during_one(project, monkeypatch):
    task, _, release = held_in_a_step(project)
    pid = project.client.supervisor_pid()
    with project.client.watch() as watching:
        next(updates := iter(watching))
        monkeypatch.setattr(reaching, "PATIENCE_SECONDS", 0.5)
        os.kill(pid, signal.SIGSTOP)
        try:
            for call in (project.client.tasks, lambda: list(updates), lambda: project.client.wait(task.id)):
                with pytest.raises(UnresponsiveError, match=f"kill -CONT {pid}"):
                    call()
            assert "does not answer" in project.cli("wait", task.id, "--timeout", "0", status=124).stderr
        finally:
            os.kill(pid, signal.SIGCONT)
            monkeypatch.undo()
    release.set()
    project.rest(task)


def test_a_mistake_from_another_install_replaces_nothing(project, copy):
    project.client.tasks()
    pid = project.client.supervisor_pid()
    program = "import sessions.client as c; c.Client().run('Work', c.Options(permissions='ful'))"
    assert "Wrong arguments" in copy.start(project, "-c", program).communicate()[1]
    assert project.client.supervisor_pid() == pid


@pytest.mark.parametrize("outgoing", ["changed code", "first release"])
def test_a_merge_that_waits_for_its_agent_does_not_hold_up_the_hand_over(lone, copy, first_install, outgoing):
    install = first_install if outgoing == "first release" else copy

    def resolve(_):
        if install is copy:
            copy.edit(DISPATCH, "import", "import ")
            lone.client.tasks()
        return write("one.txt", "both\n")

    script = lone.model.script(write("one.txt", "agent\n"), finish(), resolve, finish())
    task_id = install.cli(lone, "run", script.prompt, "--wait").strip()
    lone.commit({"one.txt": "user\n"})
    with contextlib.suppress(DisconnectedError):
        lone.client.merge(task_id, resolve=True)
    eventually(lambda: lone.client.task(task_id).state == "merged")
    assert lone.read("one.txt") == "both\n"


def test_a_task_that_the_first_release_left_done_with_an_open_item_is_stopped(lone, first_install):
    task_id = first_install.cli(lone, "run", lone.model.script(write("new.txt"), finish()).prompt, "--wait").strip()
    first_install.run(lone, "-c", ADD_AN_ITEM_WHILE_MERGED, task_id)
    assert lone.client.task(task_id).state == "stopped"
    assert lone.client.remove_item(task_id, 1).state == "done"

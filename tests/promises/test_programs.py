"""Programs written for the first release, against this supervisor."""

from pathlib import Path

import pytest

from sessions.events import ToolResult
from tests.support.installs import Install
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, use
from tests.teams.helpers import WAIT, delegate, lead, part, parts_of

HERE = Path(__file__).parent


@pytest.mark.parametrize("library", ["first release", "this code"])
def test_a_program_makes_every_call(lone, first_install, library):
    lone.client.tasks()
    supervisor = lone.client.supervisor_pid()
    made = use("write_file", path="made.txt", content="x\n")
    script = lone.model.script(ask(), shell("ls /"), shell("echo hi"), made, use("goal_update", done=[1]), finish())
    install = first_install if library == "first release" else Install.of_this_code(lone.folder / "install")
    assert int(install.run(lone, HERE / "first_program.py", script.prompt)) == supervisor
    assert lone.read("made.txt") == "x\n"


def test_a_plugin_uses_every_member_of_its_job(lone):
    install = Install.of_this_code(lone.folder / "install")
    install.add_plugin((HERE / "first_plugin.py").read_text())
    install.cli(lone, "list")
    task = lone.rest(lone.start(lone.model.script(use("survey", word="hello"), finish())), "needs_input")
    lone.client.continue_(task.id, "Teal")
    lone.rest(task)
    found = ((0, True, "Teal"), (["made.txt"], True, None), "The plugin 'added' refused this call: Not today")
    assert lone.events(task, ToolResult)[0].text == repr(found)
    assert (lone.folder / "closed").exists()
    eventually(lambda: (lone.folder / "heard").read_text() == "Kept ['hello']")


def test_the_first_release_waits_for_a_lead_until_it_is_no_longer_running(project, first_install):
    task, _ = lead(project, delegate(part("a", project.model.script(ask(), finish()))), WAIT, finish())
    asking = parts_of(project, project.rest(task, "running"))["a"]
    program = (
        "import threading; from sessions.client import Client; client = Client(); client.tasks(); "
        f"threading.Timer(0.2, client.continue_, ({asking.id!r}, 'Yes')).start(); "
        f"print(client.wait({task.id!r})[0].state)"
    )
    assert first_install.run(project, "-c", program) == "done\n"

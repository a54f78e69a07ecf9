"""Programs written for the first release, against this supervisor."""

from pathlib import Path

import pytest

from sessions.events import ToolResult
from tests.support.installs import Install
from tests.support.project import eventually
from tests.support.scripts import ask, finish, shell, use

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

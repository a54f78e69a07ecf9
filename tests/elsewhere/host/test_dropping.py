"""The link is cut."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from textual.app import App

from sessions.errors import LinkDownError
from tests.support.box import program
from tests.support.dashboard import dashboard
from tests.support.project import COMMAND, eventually
from tests.support.scripts import finish, shell, write

pytestmark = pytest.mark.elsewhere


def until_told(file):
    return f"until [ -e {file} ]; do sleep 0.05; done"


def test_tasks_go_on_and_commands_say_that_nothing_was_done(lone, model, box):
    go = lone.folder / "go"
    task = lone.start(model.script(shell(until_told(go)), write("a.txt"), finish()))
    box.cut()
    for command in (["list"], ["run", "More"], ["supervisor", "status"]):
        assert "The link to box is down" in lone.cli(*command, status=1).stderr
    assert "Not connected" in lone.cli("host", "status").stdout
    assert "is down" in lone.cli("wait", task.id, "--timeout", "0.1", status=124).stderr
    command = [COMMAND, "wait", task.id]
    with subprocess.Popen(command, cwd=lone.repo, env=lone.env, stderr=subprocess.PIPE, text=True) as waiting:
        try:
            assert "is down" in waiting.stderr.readline()
        finally:
            go.touch()
            box.client.wait(task.id)
            box.wire.mend()
        assert task.id in waiting.stderr.read()
    assert waiting.returncode == 0 and len(lone.client.tasks()) == 1


def test_a_command_whose_answer_is_lost_is_not_repeated_and_its_work_arrives(lone, box):
    runs, go = lone.folder / "runs", lone.folder / "go"
    task = lone.done(write("a.txt"), finish(), check=f"[ ! -e b.txt ] || {{ echo >> {runs}; {until_told(go)}; }}")
    lone.commit({"b.txt": "b\n"})
    with ThreadPoolExecutor() as pool:
        merging = pool.submit(lone.client.merge, task.id)
        try:
            eventually(runs.exists)
            box.cut()
        finally:
            go.touch()
        with pytest.raises(LinkDownError, match="may have been carried out"):
            merging.result()
    box.wire.mend()
    eventually(lambda: lone.git("rev-list", "--count", "HEAD") == "3")  # with no command of the user's
    assert (runs.read_text(), lone.read("a.txt")) == ("\n", "x\n")


def test_a_command_outlasts_a_connection_that_died_in_silence(lone, model, box):
    box.wire.fall_silent()
    task = lone.start(model.script(finish()))
    assert [each.id for each in lone.client.tasks()] == [task.id]


def test_a_host_that_refuses_the_key_is_not_hammered(lone, box):
    key = (box.folder / "user.pub").read_text()
    (box.folder / "user.pub").write_text("")
    box.cut()
    box.wire.mend()
    for _ in range(4):
        assert "ssh-add" in lone.client.host_status().problem
    before = box.wire.connections
    for _ in range(2):
        with pytest.raises(LinkDownError), lone.client.watch() as updates:
            next(iter(updates))
    assert box.wire.connections == before
    (box.folder / "user.pub").write_text(key)
    assert lone.client.tasks() == []


async def test_one_dashboard_adds_a_host_loses_it_and_merges_what_finished_meanwhile(lone, model, new_box, monkeypatch):
    go, box = lone.folder / "go", new_box
    monkeypatch.setattr(App, "suspend", lambda app: app.batch_update())
    monkeypatch.setenv("PATH", lone.env["PATH"])
    monkeypatch.setenv("VISUAL", "scribble")
    program(box.bin / "scribble", 'echo $WHERE > "$1/edited.txt"')
    async with dashboard(lone) as user:
        await user.press("at")
        await user.sees("Add host")
        await user.press(*"box", "tab", *"shop", "enter")
        await user.sees("Connected")
        await user.press("escape")
        await user.sees("main on box")
        task = lone.start(model.script(shell(until_told(go)), write("a.txt"), finish()), check="true")
        await user.sees(task.title)
        box.wire.cut()
        await user.sees("link down, reconnecting…")
        go.touch()
        box.client.wait(task.id)
        box.wire.mend()
        await user.no_longer_sees("link down")
        await user.press("o", "m")
        await user.sees("edited.txt")
        await user.press("y")
        await user.is_told("Merged")
        await user.press("at")
        await user.sees("Remove host")
        await user.press("x", "y")
        await user.sees("Tasks run on this machine")
        await user.press("escape")
        await user.sees("No tasks yet")
        await user.no_longer_sees("on box")
    assert (lone.read("a.txt"), lone.read("edited.txt")) == ("x\n", "box\n")

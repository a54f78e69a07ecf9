"""Plugins as users have them: installed with pip, here into a virtual environment of the test's own."""

import site
import subprocess
import sys
import venv

import pytest

from sessions.events import ToolResult
from sessions.home import Home
from sessions.rpc import reaching
from tests.support.project import eventually
from tests.support.scripts import finish, shell, use

PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "house"
version = "1"

[project.entry-points."agent_view.plugins"]
house = "house:House"
absent = "house.absent:Plugin"
clashing = "house:Clashing"
clumsy = "house:Clumsy"
"""
SOURCE = '''
from pathlib import Path

from sessions.plugins import Outcome, Plugin, Tool


class Shout(Tool):
    """Say it louder."""

    name = "shout"
    effect = "read"

    text: str

    async def run(self, job, call_id):
        return Outcome(self.text.upper())


class Vague(Shout):
    name = "vague"
    effect = None


class Impostor(Shout):
    name = "task_finish"


class House(Plugin):
    tools = (Shout, Vague)

    def watch(self, task, event):
        with Path(task.repo).with_name("heard").open("a") as heard:
            print(event.seq, file=heard)

    async def veto(self, task, call):
        return "No deploys on Friday" if "deploy" in call.arguments.get("command", "") else None


class Clashing(Plugin):
    tools = (Impostor,)


class Clumsy(Plugin):
    def watch(self, task, event):
        raise SystemExit

    async def veto(self, task, call):
        return 1 / 0 if "puzzle" in call.arguments.get("command", "") else None
'''


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "source/house").mkdir(parents=True)
    (folder / "source/pyproject.toml").write_text(PROJECT)
    (folder / "source/house/__init__.py").write_text(SOURCE)
    venv.create(folder / "venv", symlinks=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir", "--target", packages]
    subprocess.run([sys.executable, "-m", "pip", *install, folder / "source"], check=True)
    return str(folder / "venv/bin/python")


@pytest.fixture
def extended(lone, python):
    reaching.start_supervisor(Home.locate(lone.env), lone.env, python=python)
    eventually(lone.client.supervisor_pid)
    return lone


def test_plugins_add_tools_watch_and_veto_whatever_other_plugins_do(extended):
    task = extended.done(
        use("shout", text="hi"), shell("touch deploy"), shell("touch puzzle"), shell("touch ok"), finish()
    )
    shouted, vetoed, unjudged, *_ = extended.events(task, ToolResult)
    assert shouted.text == "HI" and "No deploys on Friday" in vetoed.text and "'clumsy' failed" in unjudged.text
    assert task.diff.files == 1

    logged = [str(event.seq) for event in extended.client.events(task.id)]
    eventually(lambda: (extended.folder / "heard").read_text().split()[: len(logged)] == logged)

    report = str(extended.client.doctor())
    for problem in ("'absent' was skipped", "already a tool named task_finish", "'clumsy' failed while watching"):
        assert problem in report


def test_a_tool_of_unknown_effect_is_refused_while_planning_and_asked_about_after(extended, model):
    vague = use("vague", text="hi")
    script = model.script(vague, use("submit_plan", plan="Be vague", steps=["Do it"]), vague)
    task = extended.rest(extended.start(script, plan=True, permissions="ask"), "needs_input")
    assert "planning" in script.seen[1].results[0]
    extended.client.approve(task.id)
    assert extended.rest(task, "needs_input").pending.text == 'vague {"text":"hi"}'

import contextlib
import json
from pathlib import Path

import pytest
import tomlkit

from sessions.client import Options
from sessions.events import Notice, Reply, ToolResult
from tests.support.model_server import ModelServer
from tests.support.scripts import Turn, use

pytestmark = pytest.mark.counterparts

CODEX = Path(__file__).with_name("node_modules") / ".bin" / "codex-acp"


class LenientServer(ModelServer):
    """Codex uses parts of the Responses API that the rules for our own requests know nothing of."""

    def turn_for(self, seen):
        (script,) = self.scripts.values()
        return script.next_turn(seen)


@pytest.fixture
def model():
    with contextlib.closing(LenientServer()) as server:
        yield server


@pytest.fixture
def project(lone, model):
    """Codex with a home of its own, and nothing to reach but the scripted model."""
    home = lone.folder / "codex"
    home.mkdir()
    provider = {"name": "scripted", "base_url": model.url, "env_key": "SCRIPTED_KEY", "wire_api": "responses"}
    settings = {
        "model": "scripted",
        "model_provider": "scripted",
        "approval_policy": "untrusted",
        "sandbox_mode": "workspace-write",
        "check_for_update_on_startup": False,
        "web_search": "disabled",
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "otel": {"metrics_exporter": "none"},
        "features": {"plugins": False, "apps": False},
        "model_providers": {"scripted": provider},
    }
    (home / "config.toml").write_text(tomlkit.dumps(settings))
    lone.configure(f"[agents.codex]\ncommand = [{json.dumps(str(CODEX))}]\n")
    lone.env |= {"CODEX_HOME": str(home), "SCRIPTED_KEY": "dummy"}
    return lone


def plan(status):
    return use("update_plan", plan=[{"step": "Build the fence", "status": status}])


def run(command):
    return use("exec_command", cmd=command)


def test_from_dispatch_through_a_permission_request_and_a_restart_to_merge(project, model):
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: one.txt\n@@\n-one\n+uno\n*** End Patch\nEND"
    build = run("echo oak >> fence.txt")
    script = model.script(
        Turn("Starting out", calls=plan("in_progress").calls),
        run(patch),
        build,
        build,
        plan("completed"),
        Turn("Built"),
    )
    task = project.client.run(script.prompt, Options(agent="codex", check="grep oak fence.txt"))

    task = project.rest(task, "needs_input")
    assert (task.pending.kind, task.pending.text) == ("approval", "echo oak >> fence.txt")
    assert [(item.text, item.status) for item in task.goal.items] == [("Build the fence", "doing")]

    project.kill_supervisor()
    project.client.approve(task.id)
    task = project.rest(task)
    assert (task.verified, task.summary, task.goal.progress) == (True, "Built", (1, 1))
    assert "Starting out" in script.seen[-1].text, "the session was not loaded"
    assert not any("could not load" in notice.text for notice in project.events(task, Notice))
    assert sum("Starting out" in reply.text for reply in project.events(task, Reply)) == 1
    assert "+uno" in project.events(task, ToolResult)[0].diff

    (merged,) = project.client.merge(task.id)
    assert merged.refusal is None
    assert (project.read("one.txt"), project.read("fence.txt")) == ("uno\n", "oak\n")


def test_a_denial_reaches_its_model_with_the_reason(project, model):
    script = model.script(run("touch gate"), Turn("No gate, then"))
    task = project.rest(project.client.run(script.prompt, Options(agent="codex")), "needs_input")
    project.client.deny(task.id, "We need no gate")

    assert project.rest(task).diff.files == 0
    assert "We need no gate" in script.seen[-1].text

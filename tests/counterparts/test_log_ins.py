"""What each real agent tells of its log-in, without a prompt."""

import json
import shutil
from pathlib import Path

import pytest

from sessions.agent.outside.profiles import WELL_KNOWN
from tests.counterparts.agents import Claude, Gemini
from tests.support.project import eventually, processes_in

pytestmark = pytest.mark.counterparts


def log_out(project):
    for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "SCRIPTED_KEY", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        project.env.pop(name, None)
    for folder in (".codex", ".config/opencode"):  # these name the scripted model as their provider
        shutil.rmtree(Path(project.env["HOME"], folder), ignore_errors=True)


def test_logged_in(agent, project):
    found = project.client.try_agent(agent.name)
    if agent.name == "opencode":
        assert found.level == "warning" and "does not say" in found.text and "scripted/usual" in found.text
    else:
        assert found.level == "ok", found
    eventually(lambda: not processes_in(project.home / "tasks"))


def test_logged_out(agent, project):
    log_out(project)
    project.configure(f'agent = "{agent.name}"')
    found = next(finding for finding in project.client.doctor() if finding.subject == "agent")
    assert found.level == ("warning" if agent.name == "opencode" else "error"), found
    assert found.text.startswith(agent.name) and WELL_KNOWN[agent.name].log_in in found.text
    eventually(lambda: not processes_in(project.home / "tasks"))


@pytest.mark.parametrize("agent", [Claude], indirect=True)
def test_claude_with_only_a_token(agent, project):
    project.env["ANTHROPIC_AUTH_TOKEN"] = project.env.pop("ANTHROPIC_API_KEY")
    assert project.client.try_agent("claude").level == "ok"


@pytest.mark.parametrize("agent", [Gemini], indirect=True)
def test_gemini_with_its_key_in_its_own_file(agent, project):
    Path(project.env["HOME"], ".gemini/.env").write_text(f"GEMINI_API_KEY={project.env.pop('GEMINI_API_KEY')}\n")
    assert project.client.try_agent("gemini").level == "ok"


@pytest.mark.parametrize("agent", [Gemini], indirect=True)
def test_gemini_whose_google_log_in_is_gone(agent, project):
    log_out(project)
    path = Path(project.env["HOME"], ".gemini/settings.json")
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"security": {"auth": {"selectedType": "oauth-personal"}}})
    )
    assert "gemini needs a log-in" in project.client.try_agent("gemini").text

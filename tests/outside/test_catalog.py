from pathlib import Path

import pytest

from sessions.agent.outside.catalog import known_agents, profile_of, resolve_agent
from sessions.agent.outside.profiles import WELL_KNOWN
from sessions.config import AgentConfig, Config
from sessions.errors import AgentViewError


@pytest.fixture
def env(tmp_path):
    for program in ("claude-agent-acp", "gemini"):
        (tmp_path / program).touch(mode=0o755)
    return {"PATH": str(tmp_path)}


def test_agents_on_path_need_no_config(env):
    commands = {name: agent.command for name, agent in known_agents(Config(), env).items()}
    assert commands == {"claude": ("claude-agent-acp",), "gemini": ("gemini", "--acp")}


def test_the_config_wins_over_path(env):
    own = AgentConfig(command=("wrapper",))
    assert resolve_agent(Config(agents={"claude": own}), env, "claude") == own


def test_an_agent_gets_its_vendors_key_unless_it_might_send_that_to_another_endpoint(env):
    Path(env["PATH"], "opencode").touch(mode=0o755)
    env |= {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
    keys = {name: agent.keys for name, agent in known_agents(Config(), env).items()}
    assert keys == {"claude": ("ANTHROPIC_API_KEY",), "gemini": (), "opencode": ("OPENAI_API_KEY",)}


@pytest.mark.parametrize(
    ("name", "command", "known_as"),
    [
        ("work", ["/opt/bin/claude-agent-acp"], "claude"),
        ("work", ["npx", "-y", "@google/gemini-cli@latest", "--acp"], "gemini"),
        ("codex", ["my-wrapper"], "codex"),
        ("claude", ["opencode", "acp"], "opencode"),
    ],
)
def test_a_well_known_agent_is_recognised_however_it_is_started(name, command, known_as):
    assert profile_of(name, AgentConfig(command=command)) is WELL_KNOWN[known_as]


@pytest.mark.parametrize(("name", "hint"), [("codex", "npm install"), ("other", "Choose from claude, gemini")])
def test_a_missing_agent_names_the_next_step(env, name, hint):
    with pytest.raises(AgentViewError, match=hint):
        resolve_agent(Config(), env, name)

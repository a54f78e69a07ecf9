import pytest

from sessions.agent.outside.catalog import known_agents, resolve_agent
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


def test_an_agent_gets_its_vendors_key_unless_that_is_for_another_endpoint(env):
    assert resolve_agent(Config(), env, "claude").keys == ("ANTHROPIC_API_KEY",)
    assert resolve_agent(Config(), env, "gemini").keys == ()
    assert resolve_agent(Config(), env | {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}, "claude").keys == ()


@pytest.mark.parametrize(("name", "hint"), [("codex", "npm install"), ("other", "Choose from claude, gemini")])
def test_a_missing_agent_names_the_next_step(env, name, hint):
    with pytest.raises(AgentViewError, match=hint):
        resolve_agent(Config(), env, name)

"""The outside agents that a task can use: those in `config.toml`, and well-known ones on PATH."""

import shutil
from collections.abc import Mapping
from typing import NamedTuple

from sessions.config import AgentConfig, Config
from sessions.errors import AgentViewError
from sessions.text import one_line


class _WellKnown(NamedTuple):
    command: tuple[str, ...]
    package: str  # on npm
    vendors: tuple[str, ...] = ()  # whose API keys it can use in place of a log-in


_WELL_KNOWN = {
    "claude": _WellKnown(("claude-agent-acp",), "@agentclientprotocol/claude-agent-acp", ("ANTHROPIC",)),
    "codex": _WellKnown(("codex-acp",), "@zed-industries/codex-acp"),
    "gemini": _WellKnown(("gemini", "--acp"), "@google/gemini-cli"),
    "opencode": _WellKnown(("opencode", "acp"), "opencode-ai", ("ANTHROPIC", "OPENAI")),
}


def known_agents(config: Config, env: Mapping[str, str]) -> dict[str, AgentConfig]:
    installed = {
        name: AgentConfig(command=agent.command, keys=_keys_for(agent, env))
        for name, agent in _WELL_KNOWN.items()
        if shutil.which(agent.command[0], path=env.get("PATH", ""))
    }
    return installed | config.agents


def resolve_agent(config: Config, env: Mapping[str, str], name: str) -> AgentConfig:
    agents = known_agents(config, env)
    if name in agents:
        return agents[name]
    if agent := _WELL_KNOWN.get(name):
        raise AgentViewError(f"`{agent.command[0]}` is not on PATH. Install it: npm install --global {agent.package}")
    choose = f"Choose from {', '.join(agents)}, or add" if agents else "Add"
    raise AgentViewError(f"There is no agent named '{one_line(name)}'. {choose} it under [agents] in config.toml.")


def _keys_for(agent: _WellKnown, env: Mapping[str, str]) -> tuple[str, ...]:
    # A key that came with another endpoint is not the vendor's, and the agent might send it there.
    return tuple(f"{vendor}_API_KEY" for vendor in agent.vendors if not env.get(f"{vendor}_BASE_URL"))

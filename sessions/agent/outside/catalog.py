"""The outside agents that a task can use: those in `config.toml`, and well-known ones on PATH."""

import shutil
from collections.abc import Mapping
from pathlib import PurePath

from sessions.agent.outside.profiles import WELL_KNOWN, Profile
from sessions.config import AgentConfig, Config
from sessions.errors import AgentViewError
from sessions.text import one_line


def known_agents(config: Config, env: Mapping[str, str]) -> dict[str, AgentConfig]:
    installed = {
        name: AgentConfig(command=profile.command, keys=profile.keys(env))
        for name, profile in WELL_KNOWN.items()
        if shutil.which(profile.command[0], path=env.get("PATH", ""))
    }
    return installed | config.agents


def resolve_agent(config: Config, env: Mapping[str, str], name: str) -> AgentConfig:
    agents = known_agents(config, env)
    if name in agents:
        return agents[name]
    if known := WELL_KNOWN.get(name):
        raise AgentViewError(f"`{known.command[0]}` is not on PATH. Install it: npm install --global {known.package}")
    choose = f"Choose from {', '.join(agents)}, or add" if agents else "Add"
    raise AgentViewError(f"There is no agent named '{one_line(name)}'. {choose} it under [agents] in config.toml.")


def profile_of(name: str, agent: AgentConfig) -> Profile:
    """By its program or npm package, or else by its name, as for a wrapper."""
    for profile in WELL_KNOWN.values():
        for word in agent.command:
            if PurePath(word).name == profile.command[0] or profile.package in (word, word.rpartition("@")[0]):
                return profile
    return WELL_KNOWN.get(name) or Profile()

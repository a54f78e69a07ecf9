"""The outside agents that a task can use: those in `config.toml`, and well-known ones on PATH."""

import shutil
from collections.abc import Mapping
from pathlib import PurePath

from sessions.agent.outside.profiles import WELL_KNOWN, Profile
from sessions.config import BEARER_VARIABLE, AgentConfig, Config
from sessions.errors import AgentViewError
from sessions.text import one_line


def known_agents(config: Config, env: Mapping[str, str]) -> dict[str, AgentConfig]:
    installed = {
        name: AgentConfig(command=profile.command, keys=profile.keys(env))
        for name, profile in WELL_KNOWN.items()
        if shutil.which(profile.command[0], path=env.get("PATH", ""))
    }
    return installed | config.agents


def missing_adapters(config: Config, env: Mapping[str, str]) -> dict[str, str]:
    """The agents that are installed without their adapter, each with the command that installs it."""
    known = known_agents(config, env)
    return {
        name: install_command(profile)
        for name, profile in WELL_KNOWN.items()
        if name not in known and profile.program and shutil.which(profile.program, path=env.get("PATH", ""))
    }


def install_command(profile: Profile) -> str:
    return f"npm install --global {profile.package}"


def given_variables(agent: AgentConfig, env: Mapping[str, str]) -> dict[str, str]:
    """What it gets on top of an environment that has none of our keys."""
    keys = (*agent.keys, BEARER_VARIABLE)  # people set that one for Claude Code, whatever starts it
    return {name: env[name] for name in keys if name in env} | agent.env


def resolve_agent(config: Config, env: Mapping[str, str], name: str) -> AgentConfig:
    agents = known_agents(config, env)
    if name in agents:
        return agents[name]
    if command := missing_adapters(config, env).get(name):
        raise AgentViewError(f"{name} is installed, but needs an adapter to take tasks. Install it: {command}")
    if known := WELL_KNOWN.get(name):
        raise AgentViewError(f"`{known.command[0]}` is not on PATH. Install it: {install_command(known)}")
    choose = f"Choose from {', '.join(agents)}, or add" if agents else "Add"
    raise AgentViewError(f"There is no agent named '{one_line(name)}'. {choose} it under [agents] in config.toml.")


def profile_of(name: str, agent: AgentConfig) -> Profile:
    """By its program or npm package, or else by its name, as for a wrapper."""
    for profile in WELL_KNOWN.values():
        for word in agent.command:
            if PurePath(word).name == profile.command[0] or profile.package in (word, word.rpartition("@")[0]):
                return profile
    return WELL_KNOWN.get(name) or Profile()

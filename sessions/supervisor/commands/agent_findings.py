"""For `doctor` and the set-up screen: whether an outside agent could take a task, and if not, what to do."""

import asyncio
import importlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sessions.agent.outside.catalog import given_variables, install_command, profile_of, resolve_agent
from sessions.agent.outside.profiles import Profile
from sessions.config import Config
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.masking import Mask
from sessions.reports import Finding
from sessions.supervisor.core.environments import without_keys
from sessions.text import head_and_tail

if TYPE_CHECKING:
    from sessions.agent.outside.trial import AgentTrial

_LOG_CHARACTERS = 1000


def why_missing(config: Config, env: Mapping[str, str], name: str) -> str | None:
    """Starts nothing."""
    try:
        agent = resolve_agent(config, env, name)
    except AgentViewError as error:
        return str(error)
    if shutil.which(agent.command[0], path={**env, **agent.env}.get("PATH", "")):
        return None
    return f"`{agent.command[0]}` is not on PATH. Install it, or mend [agents.{name}] in config.toml."


async def examine_agent(
    home: Home, config: Config, env: Mapping[str, str], name: str, checkout: Path | None
) -> Finding:
    """An error if a task would fail, and a warning if it might, or would lack something."""
    if missing := why_missing(config, env, name):
        return Finding("agent", "error", missing)
    agent = resolve_agent(config, env, name)
    profile, its_env = profile_of(name, agent), without_keys(config.key_variables, env) | given_variables(agent, env)
    # The protocol's SDK takes most of a second to import.
    trial = await asyncio.to_thread(importlib.import_module, "sessions.agent.outside.trial")
    lack = await asyncio.to_thread(profile.without_tools, checkout, its_env) if checkout else None
    found = _finding(name, profile, await trial.try_agent(home, agent, profile, its_env, trusted=not lack))
    level, text = found.level, found.text
    if lack:
        level, text = "warning" if level == "ok" else level, f"{text} {lack}"
    mask = Mask(env.get(variable, "") for variable in config.key_variables)
    return Finding("agent", level, mask.hide(text), head_and_tail(mask.hide(found.output), _LOG_CHARACTERS))


def _finding(name: str, profile: Profile, outcome: "AgentTrial") -> Finding:
    detail = f" ({outcome.detail})" if outcome.detail else ""
    match outcome.state:
        case "logged_in":
            return Finding("agent", "ok", f"{name} starts, and has a log-in{detail}.")
        case "logged_out":
            return Finding("agent", "error", f"{name} needs a log-in{detail}. {profile.log_in}.")
        case "outdated":
            return Finding("agent", "warning", f"{name} starts. {profile.upgrade}")
        case "untold":
            model = f" It would use the model {outcome.detail}." if outcome.detail else ""
            unknown = f"{name} starts, but does not say whether it is logged in: only a task will show."
            return Finding("agent", "warning", f"{unknown}{model} {profile.log_in} if it is not.")
    if profile.package:
        program = profile.program or profile.command[0]
        hint = f"Check that `{program}` works in a terminal, or upgrade: `{install_command(profile)}`."
    else:
        hint = f"Check that `command` under [agents.{name}] in config.toml starts an ACP agent."
    return Finding("agent", "error", f"{name} {outcome.detail}. {hint}", outcome.log)

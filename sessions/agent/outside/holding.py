"""What an outside agent cannot be held to. It is refused by name, or said before the task starts. It blocks."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from sessions.agent.limits import cost_limit
from sessions.agent.outside.catalog import profile_of, resolve_agent
from sessions.agent.outside.profiles import Profile
from sessions.config import AgentConfig, Config
from sessions.errors import AgentViewError
from sessions.task import Options, Permissions
from sessions.workspace.execution.sandbox.choice import bubblewrap_here


class Hold:
    def __init__(self, config: Config, env: Mapping[str, str], name: str, checkout: Path) -> None:
        agent = resolve_agent(config, env, name)
        self._config, self._env, self._name, self._profile = config, env, name, profile_of(name, agent)
        self._without_tools = self._profile.without_tools(checkout, {**env, **agent.env})
        self._unasking = _why_it_may_not_ask(self._profile, agent, env)
        self._loose = self._unasking or self._without_tools

    @property
    def usual_permissions(self) -> Permissions:
        """The sandbox is never taken unasked, since it hides some of the ways in which agents log in."""
        configured = self._config.permissions or "ask"
        return "ask" if configured == "sandbox" and self._loose else configured

    def permissions(self, options: Options) -> Permissions:
        permissions = options.permissions or self.usual_permissions
        if self._loose and (options.plan or permissions == "sandbox"):
            option = "--plan" if options.plan else "--permissions sandbox"
            raise AgentViewError(f"{self._name} cannot be held to {option}. {self._loose} Or use another agent.")
        if options.lead and self._without_tools:
            raise AgentViewError(f"{self._name} cannot take --lead. {self._without_tools} Or use another agent.")
        return permissions

    def warnings(self, permissions: Permissions) -> tuple[str, ...]:
        found = [f"{self._name} will not have this task's tools. {self._without_tools}"] if self._without_tools else []
        if permissions == "ask" and self._unasking:
            found += [f"{self._name} may run commands without asking, even under `ask`. {self._loose}"]
        if permissions == "sandbox" and not bubblewrap_here(self._env):
            found += [f"The sandbox holds {self._name}'s commands, but without bubblewrap not its own process."]
        return tuple(found)

    def cost_warning(self, given: float | None) -> str | None:
        """Only of a limit that the user chose. One that was `given` for this task, and can never hold, is refused."""
        name, cost = self._name, self._profile.cost
        limit = cost_limit(given, self._config.limits)
        if cost == "holds" or not limit.chosen:
            return None
        if cost == "never" and given:
            raise AgentViewError(f"--max-cost cannot hold: {name} never reports its cost. Use --max-minutes instead.")
        why = {
            "never": f"cannot hold: {name} never reports its cost",
            "late": f"cannot hold within a turn, which may be the whole task: {name} reports its cost only after one",
            "unknown": f"may not hold: {name} may report its cost late, or not at all",
        }
        return f"{limit.name} {why[cost]}. Set --max-minutes too."


def _why_it_may_not_ask(profile: Profile, agent: AgentConfig, env: Mapping[str, str]) -> str | None:
    if not profile.can_be_held:
        return "Its own settings decide which of its tools ask first."
    words = (os.path.realpath(shutil.which(agent.command[0], path=env.get("PATH")) or "/"), *agent.command)
    outdated = profile.predecessor and any(profile.predecessor.package in word for word in words)
    return profile.upgrade if outdated else None

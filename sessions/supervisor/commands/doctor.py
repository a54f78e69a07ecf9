"""`doctor`: whether git, the config, the model, the agents, the sandbox and the repository work."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from sessions.agent.outside.catalog import known_agents, missing_adapters
from sessions.config import Config, ConfigError, load_config
from sessions.errors import AgentViewError, NoModelError
from sessions.events import UserMessage
from sessions.providers.catalog import Model, resolve_model
from sessions.providers.models import Models
from sessions.providers.request import ModelError, ModelRequest, ToolSpec
from sessions.reports import Finding
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands.agent_findings import examine_agent
from sessions.supervisor.commands.agent_offers import instead_of_a_model
from sessions.supervisor.commands.cluster import examine_cluster
from sessions.supervisor.commands.initialising import Initialising
from sessions.supervisor.commands.inventory import inventory
from sessions.supervisor.core.services import Core
from sessions.supervisor.notifying.sending import examine_notifiers
from sessions.workspace.execution.sandbox import sandbox_name, sandbox_problem
from sessions.workspace.git.repository import git_problem

_TRIAL = ModelRequest(
    system="",
    messages=[UserMessage(text="Call the tool `ready` with the word 'yes'.")],
    tools=[
        ToolSpec(
            "ready",
            "Say that you are ready.",
            {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
        )
    ],
    purpose="trial",
)
_TRIAL_SECONDS = 120
NO_CALL = "answered, but did not call the tool that it was asked to. Tasks need a model that calls tools."


@dataclass(frozen=True)
class Doctor:
    core: Core
    initialising: Initialising

    @calls.Examine.handler
    async def doctor(self, call: calls.Examine, caller: Caller) -> list[Finding]:
        git = await asyncio.to_thread(git_problem, caller.env)
        findings = [Finding("git", "error", git) if git else Finding("git", "ok", "Installed, and new enough.")]
        try:
            config, path = load_config(self.core.home, caller.env), self.core.home.config_file
        except ConfigError as error:
            findings.append(Finding("config", "error", str(error)))
        else:
            findings.append(Finding("config", "ok", str(path) if path.exists() else f"None needed. It would be {path}"))
            findings += await self._examine_workers(config, caller)
            findings += examine_notifiers(self.core.home, config)
            findings += await examine_cluster(self.initialising.worktrees.shells.cluster, config, caller.env)
        findings += [Finding("plugin", "warning", problem) for problem in self.core.plugins.problems]
        if sandbox := await asyncio.to_thread(sandbox_problem, caller.env):
            findings.append(Finding("sandbox", "warning", sandbox))
        else:
            name = await asyncio.to_thread(sandbox_name, caller.env)
            findings.append(Finding("sandbox", "ok", f"Commands can be confined, by {name}"))
        if any(finding.level == "error" for finding in findings if finding.subject in ("git", "config")):
            return findings
        findings += await inventory(self.initialising.worktrees.repositories, caller, config)
        return findings + await self.initialising.examine(caller)

    @calls.TryAgent.handler
    async def try_agent(self, call: calls.TryAgent, caller: Caller) -> Finding:
        config = load_config(self.core.home, caller.env)
        return await examine_agent(self.core.home, config, caller.env, call.agent, await self._checkout(caller))

    async def _checkout(self, caller: Caller) -> Path | None:
        with contextlib.suppress(AgentViewError):
            return (await self.initialising.worktrees.repositories.checkout(caller)).root
        return None

    async def _examine_workers(self, config: Config, caller: Caller) -> list[Finding]:
        env, checkout = caller.env, await self._checkout(caller)
        default = [config.agent] if config.agent else []
        names = list(dict.fromkeys([*default, *known_agents(config, env), *missing_adapters(config, env)]))
        found = await asyncio.gather(*(examine_agent(self.core.home, config, env, name, checkout) for name in names))
        agents = dict(zip(names, found, strict=True))
        return ([] if default else await self._examine_models(config, env, agents)) + [
            replace(finding, level="warning") if finding.level == "error" and name != config.agent else finding
            for name, finding in agents.items()
        ]

    async def _examine_models(
        self, config: Config, env: Mapping[str, str], agents: dict[str, Finding]
    ) -> list[Finding]:
        try:
            findings = [await self._examine_model(resolve_model(config, env, None))]
        except NoModelError as error:
            findings = [instead_of_a_model(str(error), agents, self.core.home.config_file)]
        if config.title_model:
            try:
                resolve_model(config, env, config.title_model)
            except NoModelError as error:
                findings.append(Finding("title model", "warning", str(error)))
        return findings

    async def _examine_model(self, model: Model) -> Finding:
        try:
            if not await calls_tools(self.core.models, model):
                return Finding("model", "warning", f"{model.name} {NO_CALL}")
        except AgentViewError as error:
            return Finding("model", "error", str(error))
        price = "" if model.prices else " Its price is unknown, so cost limits do not apply."
        text = f"{model.name} at {model.base_url} calls tools. Its window is taken as {model.window:,} tokens.{price}"
        return Finding("model", "ok", text)


async def calls_tools(models: Models, model: Model) -> bool:
    try:
        async with asyncio.timeout(_TRIAL_SECONDS):
            return bool((await models.complete(model, _TRIAL, lambda _: None, attempts=1)).calls)
    except TimeoutError:
        raise ModelError(f"{model.name} did not answer in {_TRIAL_SECONDS} seconds. Check its server.") from None

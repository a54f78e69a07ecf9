"""`doctor`: whether git, the config, the model, the sandbox and the repository work."""

import asyncio
import shutil
from collections.abc import Mapping
from dataclasses import dataclass

from sessions.agent.outside.catalog import resolve_agent
from sessions.config import Config, ConfigError, load_config
from sessions.errors import AgentViewError, NoModelError
from sessions.events import UserMessage
from sessions.providers.catalog import Model, resolve_model
from sessions.providers.models import Models
from sessions.providers.request import ModelError, ModelRequest, ToolSpec
from sessions.reports import Finding
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands.initialising import Initialising
from sessions.supervisor.commands.inventory import inventory
from sessions.supervisor.core.services import Core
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
            findings += await self._examine_workers(config, caller.env)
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

    async def _examine_workers(self, config: Config, env: Mapping[str, str]) -> list[Finding]:
        if config.agent:
            return [examine_agent(config, env, config.agent)]
        findings = [await self._examine_model(config, env)]
        if config.title_model:
            try:
                resolve_model(config, env, config.title_model)
            except NoModelError as error:
                findings.append(Finding("title model", "warning", str(error)))
        return findings

    async def _examine_model(self, config: Config, env: Mapping[str, str]) -> Finding:
        try:
            model = resolve_model(config, env, None)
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


def examine_agent(config: Config, env: Mapping[str, str], name: str) -> Finding:
    try:
        program = resolve_agent(config, env, name).command[0]
    except AgentViewError as error:
        return Finding("agent", "error", str(error))
    if found := shutil.which(program, path=env.get("PATH", "")):
        return Finding("agent", "ok", f"{name} is {found}")
    return Finding("agent", "error", f"`{program}` is not on PATH. Install it, or mend [agents.{name}] in config.toml.")

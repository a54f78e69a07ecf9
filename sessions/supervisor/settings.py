"""The commands behind the set-up screen and `doctor`."""

import asyncio
import re
import shutil
from collections.abc import Mapping
from typing import Any

from sessions.agent.outside.catalog import known_agents, resolve_agent
from sessions.config import Config, ConfigError, ProviderConfig, load_config, provider_config
from sessions.errors import AgentViewError, NoModelError
from sessions.events import UserMessage
from sessions.home import Home
from sessions.plugins import Plugins
from sessions.providers.catalog import (
    Model,
    Provider,
    known_providers,
    model_names,
    provider_from,
    require_key,
    resolve_model,
)
from sessions.providers.models import Models
from sessions.providers.request import ModelError, Request, ToolSpec
from sessions.reports import Endpoint, Finding, Settings
from sessions.supervisor.commands import Caller, command
from sessions.supervisor.config_editing import edit_config
from sessions.supervisor.initialising import Initialising
from sessions.workspace.repository import git_problem
from sessions.workspace.sandbox import default_permissions, sandbox_name, sandbox_problem

_TRIAL = Request(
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
_NO_CALL = "answered, but did not call the tool that it was asked to. Tasks need a model that calls tools."


class Setup:
    def __init__(self, home: Home, models: Models, plugins: Plugins, initialising: Initialising) -> None:
        self._initialising = initialising
        self._home = home
        self._plugins = plugins
        self._models = models
        self._saving = asyncio.Lock()

    @command
    async def settings(self, caller: Caller) -> Settings:
        return await asyncio.to_thread(_settings, self._home, caller.env)

    @command
    async def list_models(self, caller: Caller, endpoint: Endpoint) -> list[str]:
        return sorted(set(await self._models.model_ids(self._provider(endpoint, caller.env))))

    @command
    async def try_model(self, caller: Caller, endpoint: Endpoint, model: str) -> None:
        if not await self._calls_tools(Model(model, model, self._provider(endpoint, caller.env))):
            raise ModelError(f"{model} {_NO_CALL}")

    @command
    async def save_settings(
        self,
        caller: Caller,
        endpoint: Endpoint | None = None,
        model: str | None = None,
        agent: str | None = None,
        theme: str | None = None,
    ) -> Settings:
        async with self._saving:
            config = load_config(self._home, caller.env)
            changes: dict[tuple[str, ...], Any] = {}
            if endpoint:
                fields = _provider_fields(endpoint, config, caller.env)
                changes |= {("providers", endpoint.name, name): value for name, value in fields.items()}
            if model:
                changes |= {("model",): f"{endpoint.name}:{model}" if endpoint else model, ("agent",): None}
            if agent:
                resolve_agent(config, caller.env, agent)
                changes["agent",] = agent
            if theme:
                changes["dashboard", "theme"] = theme
            await asyncio.to_thread(edit_config, self._home.config_file, changes)
        return await self.settings(caller)

    @command
    async def doctor(self, caller: Caller) -> list[Finding]:
        git = await asyncio.to_thread(git_problem, caller.env)
        findings = [Finding("git", "error", git) if git else Finding("git", "ok", "Installed, and new enough.")]
        try:
            config, path = load_config(self._home, caller.env), self._home.config_file
        except ConfigError as error:
            findings.append(Finding("config", "error", str(error)))
        else:
            findings.append(Finding("config", "ok", str(path) if path.exists() else f"None needed. It would be {path}"))
            findings += await self._examine_workers(config, caller.env)
        findings += [Finding("plugin", "warning", problem) for problem in self._plugins.problems]
        if sandbox := await asyncio.to_thread(sandbox_problem, caller.env):
            findings.append(Finding("sandbox", "warning", sandbox))
        else:
            name = await asyncio.to_thread(sandbox_name, caller.env)
            findings.append(Finding("sandbox", "ok", f"Commands can be confined, by {name}"))
        broken = any(finding.level == "error" for finding in findings if finding.subject in ("git", "config"))
        return findings if broken else findings + await self._initialising.examine(caller)

    async def _examine_workers(self, config: Config, env: Mapping[str, str]) -> list[Finding]:
        if config.agent:
            return [_examine_agent(config, env, config.agent)]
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
            if not await self._calls_tools(model):
                return Finding("model", "warning", f"{model.name} {_NO_CALL}")
        except AgentViewError as error:
            return Finding("model", "error", str(error))
        price = "" if model.prices else " Its price is unknown, so cost limits do not apply."
        text = f"{model.name} at {model.base_url} calls tools. Its window is taken as {model.window:,} tokens.{price}"
        return Finding("model", "ok", text)

    async def _calls_tools(self, model: Model) -> bool:
        try:
            async with asyncio.timeout(_TRIAL_SECONDS):
                return bool((await self._models.complete(model, _TRIAL, lambda _: None, attempts=1)).calls)
        except TimeoutError:
            raise ModelError(f"{model.name} did not answer in {_TRIAL_SECONDS} seconds. Check its server.") from None

    def _provider(self, endpoint: Endpoint, env: Mapping[str, str]) -> Provider:
        """The provider as it would be once the endpoint was saved."""
        config = load_config(self._home, env)
        settings = config.providers.get(endpoint.name, ProviderConfig())
        provider = provider_from(
            endpoint.name, settings.model_copy(update=_provider_fields(endpoint, config, env)), env
        )
        require_key(provider)
        return provider


def _settings(home: Home, env: Mapping[str, str]) -> Settings:
    config, problem = Config(), None
    model: str | None = None
    names: list[str] = []
    endpoints: list[Endpoint] = []
    try:
        config = load_config(home, env)
        providers = known_providers(config, env).values()
        endpoints = [_endpoint(provider) for provider in providers if provider.key or not provider.official]
        names = model_names(config, env)
        model = resolve_model(config, env, None).name
    except (ConfigError, NoModelError) as error:
        problem = str(error)
    if config.agent:
        finding = _examine_agent(config, env, config.agent)
        problem = None if finding.level == "ok" else finding.text
    return Settings(
        config_file=str(home.config_file),
        model=model,
        agent=config.agent,
        problem=problem,
        models=tuple(dict.fromkeys(filter(None, [model, *names]))),
        agents=tuple(known_agents(config, env)),
        endpoints=tuple(endpoints),
        permissions=default_permissions(config, env),
        sandbox_problem=sandbox_problem(env),
        theme=config.dashboard.theme,
        keys=config.dashboard.keys,
    )


def _examine_agent(config: Config, env: Mapping[str, str], name: str) -> Finding:
    try:
        program = resolve_agent(config, env, name).command[0]
    except AgentViewError as error:
        return Finding("agent", "error", str(error))
    if found := shutil.which(program, path=env.get("PATH", "")):
        return Finding("agent", "ok", f"{name} is {found}")
    return Finding("agent", "error", f"`{program}` is not on PATH. Install it, or mend [agents.{name}] in config.toml.")


def _endpoint(provider: Provider) -> Endpoint:
    key_variable = provider.key_variable if provider.key or provider.lacks_key else None
    return Endpoint(name=provider.name, api=provider.api, base_url=provider.base_url, key_variable=key_variable)


def _provider_fields(endpoint: Endpoint, config: Config, env: Mapping[str, str]) -> dict[str, Any]:
    """What `[providers.NAME]` must say to be this endpoint. None stands for a setting that it must not have."""
    if not re.fullmatch(r"[\w.-]+", endpoint.name):
        raise ConfigError("A provider's name takes letters, digits, dots and dashes only.")
    wanted = provider_config(base_url=endpoint.base_url, api=endpoint.api, key_variable=endpoint.key_variable)
    old = config.providers.get(endpoint.name, ProviderConfig())
    implied = provider_from(endpoint.name, ProviderConfig(base_url=wanted.base_url or old.base_url), env)
    if old.headers and provider_from(endpoint.name, old, env).base_url != implied.base_url:
        raise ConfigError(f"`{endpoint.name}` has headers meant for another address. Choose another name.")
    # Unless it is named in the file, OPENAI_API_KEY stays tied to whichever address it comes with.
    unnamed = wanted.key_variable == implied.key_variable and not old.key_variable
    return {"base_url": implied.base_url, "api": wanted.api, "key_variable": None if unnamed else wanted.key_variable}

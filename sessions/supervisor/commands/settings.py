"""The commands behind the set-up screen."""

import asyncio
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sessions.agent.outside.catalog import known_agents, missing_adapters, resolve_agent
from sessions.agent.outside.holding import Hold
from sessions.config import Config, ConfigError, ProviderConfig, load_config, provider_config
from sessions.errors import NoModelError
from sessions.home import Home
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
from sessions.providers.request import ModelError
from sessions.reports import Endpoint, ServeSettings, Settings
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.supervisor.commands.agent_findings import why_missing
from sessions.supervisor.commands.config_editing import edit_config
from sessions.supervisor.commands.doctor import NO_CALL, calls_tools
from sessions.workspace.execution.sandbox import default_permissions, sandbox_problem


class SettingsCommands:
    def __init__(self, home: Home, models: Models) -> None:
        self._home, self._models = home, models
        self._saving = asyncio.Lock()

    @calls.GetSettings.handler
    async def settings(self, call: calls.GetSettings, caller: Caller) -> Settings:
        return await asyncio.to_thread(_settings, self._home, caller.env, caller.folder)

    @calls.ListModels.handler
    async def list_models(self, call: calls.ListModels, caller: Caller) -> list[str]:
        return sorted(set(await self._models.model_ids(self._provider(call.endpoint, caller.env))))

    @calls.TryModel.handler
    async def try_model(self, call: calls.TryModel, caller: Caller) -> None:
        if not await calls_tools(
            self._models, Model(call.model, call.model, self._provider(call.endpoint, caller.env))
        ):
            raise ModelError(f"{call.model} {NO_CALL}")

    @calls.SaveSettings.handler
    async def save_settings(self, call: calls.SaveSettings, caller: Caller) -> Settings:
        async with self._saving:
            config = load_config(self._home, caller.env)
            changes: dict[tuple[str, ...], Any] = {}
            if call.endpoint:
                fields = _provider_fields(call.endpoint, config, caller.env)
                changes |= {("providers", call.endpoint.name, name): value for name, value in fields.items()}
            if call.model:
                changes |= {
                    ("model",): f"{call.endpoint.name}:{call.model}" if call.endpoint else call.model,
                    ("agent",): None,
                }
            if call.agent:
                resolve_agent(config, caller.env, call.agent)
                changes["agent",] = call.agent
            if call.theme:
                changes["dashboard", "theme"] = call.theme
            await asyncio.to_thread(edit_config, self._home.config_file, changes)
        return await self.settings(calls.GetSettings(), caller)

    def _provider(self, endpoint: Endpoint, env: Mapping[str, str]) -> Provider:
        """The provider as it would be once the endpoint was saved."""
        config = load_config(self._home, env)
        settings = config.providers.get(endpoint.name, ProviderConfig())
        provider = provider_from(
            endpoint.name, settings.model_copy(update=_provider_fields(endpoint, config, env)), env
        )
        require_key(provider)
        return provider


def _settings(home: Home, env: Mapping[str, str], folder: Path) -> Settings:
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
        problem = why_missing(config, env, config.agent)
    agents = tuple(known_agents(config, env))
    return Settings(
        config_file=str(home.config_file),
        model=model,
        agent=config.agent,
        problem=problem,
        models=tuple(dict.fromkeys(filter(None, [model, *names]))),
        agents=agents,
        endpoints=tuple(endpoints),
        permissions=default_permissions(config, env),
        sandbox_problem=sandbox_problem(env),
        theme=config.dashboard.theme,
        keys=config.dashboard.keys,
        agent_permissions={name: Hold(config, env, name, folder).usual_permissions for name in agents},
        missing_adapters=missing_adapters(config, env),
        serve=ServeSettings(**config.serve.model_dump()),
    )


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

"""From a model's name to the endpoint that serves it. Imports no SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sessions.config import BEARER_VARIABLE, Api, Config, ModelConfig, ProviderConfig, web_address
from sessions.config_mistakes import suggestion
from sessions.errors import NoModelError
from sessions.providers.prices import Prices, Tokens, listed_prices, listed_window
from sessions.providers.quirks import is_openai, is_openrouter, needs_responses
from sessions.providers.route import Route, route_to

_ASSUMED_WINDOW = 128_000  # until the server says otherwise
HOW_TO_CONNECT = (
    "No model is set up. Set ANTHROPIC_API_KEY or OPENAI_API_KEY; or, for another server, OPENAI_BASE_URL and "
    "AGENT_VIEW_MODEL. `agent-view` on its own guides you through it."
)


class _BuiltIn(NamedTuple):
    base_url: str
    api: Api
    api_elsewhere: Api  # when the address is not the maker's own
    family: tuple[str, ...]  # how its models' names begin
    default_model: str


_BUILT_IN = {
    "anthropic": _BuiltIn("https://api.anthropic.com", "messages", "messages", ("claude-",), "claude-sonnet-5-5"),
    "openai": _BuiltIn("https://api.openai.com/v1", "responses", "chat", ("gpt-", "o1", "o3", "o4"), "gpt-6.1-sol"),
}


@dataclass(frozen=True)
class Provider:
    """An endpoint, together with the key that came with it."""

    name: str
    api: Api
    base_url: str
    key_variable: str | None = None
    key: str | None = field(default=None, repr=False)
    settings: ProviderConfig = field(default_factory=ProviderConfig, repr=False)
    route: Route = field(default_factory=Route)

    @property
    def label(self) -> str:
        return f"{self.base_url} (through {self.route.proxy_label})" if self.route.proxy else self.base_url

    @property
    def official(self) -> bool:
        return self.name in _BUILT_IN and self.base_url == _BUILT_IN[self.name].base_url

    @property
    def lacks_key(self) -> bool:
        """A server at OPENAI_BASE_URL or ANTHROPIC_BASE_URL may need no key."""
        return not self.key and (self.official or self.settings.key_variable is not None)


@dataclass(frozen=True)
class Model:
    name: str  # as the user knows it
    id: str  # as the provider knows it
    provider: Provider
    settings: ModelConfig = field(default_factory=ModelConfig)
    assumed_window: int = _ASSUMED_WINDOW

    @cached_property
    def api(self) -> Api:
        chosen = self.settings.api or self.provider.settings.api
        return chosen or ("responses" if needs_responses(self.base_url, self.id) else self.provider.api)

    @property
    def base_url(self) -> str:
        return self.provider.base_url

    @cached_property
    def origin(self) -> str:
        """Marks the replies whose signed or encrypted parts may be sent back to this model."""
        return f"{self.api} {self.base_url} {self.id}"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.provider.settings.parameters | self.settings.parameters

    @property
    def window(self) -> int:
        """In tokens. The first look-up loads the price list, which `Models.warm` does off the event loop."""
        return self.settings.window or listed_window(self.base_url, self.id) or self.assumed_window

    @property
    def prices(self) -> Prices | None:
        return self._prices_at(0)

    @property
    def cost_is_known(self) -> bool:
        """Whether a limit on cost can hold. Like `window`, it may load the price list."""
        return is_openrouter(self.base_url) or self.prices is not None

    def cost(self, tokens: Tokens, reported: float | None = None) -> float | None:
        """By the user's own prices, else as the server reported it, else by the listed prices."""
        if reported is not None and not self.settings.prices:
            return reported
        prices = self._prices_at(tokens.input)
        return prices.cost(tokens) if prices and tokens != Tokens() else None

    def _prices_at(self, input_tokens: int) -> Prices | None:
        if own := self.settings.prices:
            return Prices.of(own.input, own.output, own.cached, own.cache_write)
        return listed_prices(self.base_url, self.id, input_tokens)


def resolve_model(config: Config, env: Mapping[str, str], name: str | None) -> Model:
    """`name` is an entry of `[models]`, `PROVIDER:ID`, or a bare id. None means the default model."""
    providers = known_providers(config, env)
    name = name or config.model or _default_model(config, env)
    settings = config.models.get(name, ModelConfig())
    model_id = settings.id or name
    prefix, _, rest = model_id.partition(":")
    if settings.provider:
        if not (provider := providers.get(settings.provider)):
            hint = suggestion(settings.provider, providers)
            raise NoModelError(f"The provider `{settings.provider}` of {name} is not in config.toml. {hint}")
    elif rest and prefix in providers:
        provider, model_id = providers[prefix], rest
    else:
        provider = _provider_of(model_id, providers)
    require_key(provider)
    return Model(name, model_id, provider, settings, config.context_window or _ASSUMED_WINDOW)


def model_names(config: Config, env: Mapping[str, str]) -> list[str]:
    """Names worth offering: the config's, and the default of each maker that is connected."""
    providers = known_providers(config, env)
    makers = [name for name in _BUILT_IN if providers[name].official and providers[name].key]
    return [*config.models, *(_BUILT_IN[name].default_model for name in makers)]


def known_providers(config: Config, env: Mapping[str, str]) -> dict[str, Provider]:
    """Those in the config, then the built-in ones, whether or not their keys are set."""
    unset = {name: ProviderConfig() for name in _BUILT_IN if name not in config.providers}
    return {name: provider_from(name, settings, env) for name, settings in (config.providers | unset).items()}


def provider_from(name: str, settings: ProviderConfig, env: Mapping[str, str]) -> Provider:
    base_url, api, key_variable = settings.base_url, settings.api, settings.key_variable
    if built_in := _BUILT_IN.get(name):
        usual_url = _address_in(env, f"{name.upper()}_BASE_URL") or built_in.base_url
        base_url = base_url or usual_url
        api = api or (built_in.api if base_url == built_in.base_url or is_openai(base_url) else built_in.api_elsewhere)
        if base_url == usual_url:  # the usual key is for the usual address alone
            key_variable = key_variable or _usual_key_variable(name, base_url, env)
    if not base_url:
        raise NoModelError(f"The provider `{name}` has no address. Add `base_url` to [providers.{name}].")
    key = env.get(key_variable, "").strip() if key_variable else None
    return Provider(name, api or "chat", base_url, key_variable, key or None, settings, route_to(base_url, env))


def _usual_key_variable(name: str, base_url: str, env: Mapping[str, str]) -> str:
    """With both of Anthropic's set, the key is taken to be for Anthropic and the token for a gateway."""
    variable = f"{name.upper()}_API_KEY"
    has_token = name == "anthropic" and env.get(BEARER_VARIABLE, "").strip()
    key_first = base_url == _BUILT_IN[name].base_url and env.get(variable, "").strip()
    return BEARER_VARIABLE if has_token and not key_first else variable


def require_key(provider: Provider) -> None:
    if provider.lacks_key:
        variable = provider.key_variable or "The variable that `key_variable` names"
        raise NoModelError(f"{variable} is not set, and {provider.name} needs a key. Set it in your shell.")
    if provider.key and not (provider.key.isascii() and provider.key.isprintable()):
        raise NoModelError(f"{provider.key_variable} holds characters that no key has. Copy the key again.")


def _address_in(env: Mapping[str, str], variable: str) -> str | None:
    try:
        return web_address(url) if (url := env.get(variable, "").strip()) else None
    except ValueError as error:
        raise NoModelError(f"{variable} {error}.") from None


def _default_model(config: Config, env: Mapping[str, str]) -> str:
    # Someone who has named a server of their own does not expect their code to go to another.
    own = [provider for provider in known_providers(config, env).values() if not provider.official]
    if own and not config.models:
        raise NoModelError(
            f"No model is chosen for {own[0].base_url}. Set AGENT_VIEW_MODEL, or `model` in config.toml."
        )
    if not (names := model_names(config, env)):
        raise NoModelError(HOW_TO_CONNECT)
    return names[0]


def _provider_of(model_id: str, providers: Mapping[str, Provider]) -> Provider:
    """The provider of a bare id: its maker if that is connected, else the user's own server."""
    maker = next((providers[name] for name, known in _BUILT_IN.items() if model_id.startswith(known.family)), None)
    if maker and not maker.lacks_key:
        return maker
    own = [provider for provider in providers.values() if not provider.official]
    for name in ("openai", "anthropic"):
        if providers[name] in own:
            return providers[name]
    if len(own) > 1:
        choices = " or ".join(f"{provider.name}:{model_id}" for provider in own)
        raise NoModelError(f"More than one provider could serve {model_id}. Name it as {choices}.")
    if own or maker or providers["openai"].key:
        return own[0] if own else maker or providers["openai"]
    raise NoModelError(f"No provider is set up for {model_id}. Set OPENAI_BASE_URL, or add one to config.toml.")

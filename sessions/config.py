"""`config.toml` and the environment variables that override it."""

import os
import re
import stat
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
)

from sessions import toml
from sessions.config_mistakes import complaint
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.public_url import public_url
from sessions.reports import ServeSettings
from sessions.task import Limits, Permissions
from sessions.text import one_line

Api = Literal["chat", "responses", "messages"]

BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN"  # a key that the Messages API takes in `Authorization`
_DEFAULT = Limits()
_MAX_BYTES = 1_000_000
_OVERRIDES = {
    "AGENT_VIEW_MODEL": "model",
    "AGENT_VIEW_CONTEXT_WINDOW": "context_window",
    "AGENT_VIEW_MAX_RUNNING": "max_running",
}


class ConfigError(AgentViewError):
    """The settings cannot be used as they stand."""


def web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not url.isprintable():
        raise ValueError("should be an address that starts with http:// or https://")
    if parts.username or parts.query:
        raise ValueError("should have no user name, password or query; use key_variable or headers")
    return url.rstrip("/")


def _variable_name(name: str) -> str:
    # Capitals only, so that a key pasted here by mistake is refused, and never repeated in a message.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("should be the name of an environment variable, such as MY_API_KEY, and not the key itself")
    return name


def _host(host: str) -> str:
    if not re.fullmatch(r"(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*(:\d{1,5})?", host):
        raise ValueError("should be a host's name, such as pypi.org, *.example.com or localhost:4873")
    return host


def _interface(host: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+|[0-9A-Fa-f.]*(:[0-9A-Fa-f.]*){2,}", host.strip()):
        raise ValueError("should be an address of this machine with no port, such as 127.0.0.1, 0.0.0.0 or ::1")
    return host.strip()


def _head(address: str) -> str:
    found = re.fullmatch(r"([A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:]+\]):([0-9]{1,5})", address.strip())
    if not found or not 0 < int(found[2]) < 65536:
        raise ValueError("should be the host and port of the cluster's head, such as 10.0.0.5:6379")
    return found[0]


def _processors(number: float) -> float:
    if number > 1 and number % 1:  # which Ray refuses
        raise ValueError("should be a whole number, or less than 1")
    return number


def _argument(word: str) -> str:
    if "\0" in word:
        raise ValueError("should have no NUL character")
    return word


def _apprise_url(url: str) -> str:
    if not re.match(r"\s*\w+://", url):
        raise ValueError("should be one of Apprise's URLs, such as ntfys://ntfy.sh/TOPIC")
    return url.strip()


def _header_text(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("should be one line of ASCII text")
    return text.strip()


def _number(value: object) -> object:
    if isinstance(value, bool):  # which would read as 1 or 0
        raise ValueError("should be a number")
    return value


_Count = Annotated[int, Field(gt=0), BeforeValidator(_number)]
_Amount = Annotated[float, Field(gt=0), BeforeValidator(_number)]
_Price = Annotated[float, Field(ge=0), BeforeValidator(_number)]
_Variable = Annotated[str, AfterValidator(_variable_name)]
_HeaderText = Annotated[str, AfterValidator(_header_text)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ProviderConfig(_Table):
    base_url: Annotated[str, AfterValidator(web_address)] | None = None
    api: Api | None = None
    key_variable: _Variable | None = None
    headers: dict[_HeaderText, _HeaderText] = {}
    parameters: dict[str, JsonValue] = {}
    first_token_seconds: _Amount = 600
    silence_seconds: _Amount = 300


class PricesConfig(_Table):
    input: _Price
    output: _Price
    cached: _Price | None = None
    cache_write: _Price | None = None


class ModelConfig(_Table):
    provider: str | None = None
    id: str | None = None
    api: Api | None = None
    window: _Count | None = None
    prices: PricesConfig | None = None
    parameters: dict[str, JsonValue] = {}


class LimitsConfig(_Table):
    steps: _Count = _DEFAULT.steps
    cost: _Amount = _DEFAULT.cost
    minutes: _Amount = _DEFAULT.minutes
    daily_cost: _Amount | None = None  # of all tasks together


class SandboxConfig(_Table):
    network: bool = False
    hosts: tuple[Annotated[str, AfterValidator(_host)], ...] = ()
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()


class ClusterConfig(_Table):
    address: Annotated[str, AfterValidator(_head)]
    processors: Annotated[float, Field(ge=0.01, le=1e6), BeforeValidator(_number), AfterValidator(_processors)] = 1
    memory: Annotated[float, Field(ge=0, le=1e6), BeforeValidator(_number)] = 0  # GB


class AgentConfig(_Table):
    command: tuple[str, ...] = Field(min_length=1)
    env: dict[str, str] = {}
    keys: tuple[str, ...] = ()  # the variables among our own keys that it is given
    silence_minutes: _Amount = 15  # without a word from it, after which it counts as hung


class McpConfig(_Table):
    command: tuple[str, ...] | None = None
    env: dict[str, str] = {}
    url: str | None = None
    key_variable: _Variable | None = None
    timeout: _Amount = 120  # seconds, to start and for each call


class NotifyConfig(_Table):
    command: tuple[Annotated[str, AfterValidator(_argument)], ...] = ()
    urls: tuple[Annotated[str, AfterValidator(_apprise_url)], ...] = Field(default=(), repr=False)
    timeout: Annotated[float, Field(gt=0, le=3600), BeforeValidator(_number)] = 30  # seconds, for each notifier

    @property
    def is_set(self) -> bool:
        return bool(self.command or self.urls)


class DashboardConfig(_Table):
    theme: str | None = None
    keys: dict[str, str] = {}


class ServeConfig(_Table):
    host: Annotated[str, AfterValidator(_interface)] = ServeSettings().host
    port: Annotated[int, Field(ge=0, le=65535), BeforeValidator(_number)] = 0
    url: Annotated[str, AfterValidator(public_url)] | None = None


class Config(_Table):
    model: str | None = None
    title_model: str | None = None
    review_model: str | None = None
    agent: str | None = None
    permissions: Permissions | None = None
    max_running: _Count = 16
    context_window: _Count | None = None
    providers: dict[str, ProviderConfig] = {}
    models: dict[str, ModelConfig] = {}
    limits: LimitsConfig = LimitsConfig()
    sandbox: SandboxConfig = SandboxConfig()
    cluster: ClusterConfig | None = None
    agents: dict[str, AgentConfig] = {}
    mcp: dict[str, McpConfig] = {}
    notify: NotifyConfig = NotifyConfig()
    dashboard: DashboardConfig = DashboardConfig()
    serve: ServeConfig = ServeConfig()

    @property
    def key_variables(self) -> frozenset[str]:
        """The variables that hold keys of ours, which commands never see."""
        named = [provider.key_variable for provider in self.providers.values()]
        named += [server.key_variable for server in self.mcp.values()]
        return frozenset({"OPENAI_API_KEY", "ANTHROPIC_API_KEY", BEARER_VARIABLE, *filter(None, named)})


def load_config(home: Home, env: Mapping[str, str]) -> Config:
    """The settings as they stand now. Cheap: the file is parsed again only when its text has changed."""
    overrides = tuple((variable, value) for variable in _OVERRIDES if (value := env.get(variable, "").strip()))
    return parse_config(read_config(home.config_file), home.config_file, overrides)


def read_config(path: Path) -> str:
    try:
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or path.samefile(os.devnull)):  # reading a pipe might never end
            raise ConfigError(f"Cannot read {path}: it is no ordinary file. Move it away.")
        if status.st_size > _MAX_BYTES:
            raise ConfigError(f"{path} is over 1 MB, which is too large for a config file.")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=32)
def parse_config(text: str, path: Path, overrides: tuple[tuple[str, str], ...] = ()) -> Config:
    try:
        written = toml.loads(text)
    except ValueError as error:
        raise ConfigError(f"{path} is not valid TOML: {one_line(str(error))}.") from None
    try:
        return Config.model_validate(written | {_OVERRIDES[name]: value for name, value in overrides})
    except ValidationError as error:
        # A misspelt setting comes first, since it is often why another one is missing.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        variables = {_OVERRIDES[name]: name for name, _ in overrides}
        setting = one_line(".".join(map(str, fault["loc"])))
        place = variables.get(setting) or f"In {path}, `{setting}`"
        raise ConfigError(f"{place} {complaint(fault, Config)}") from None


def provider_config(**fields: object) -> ProviderConfig:
    """A provider as someone typed it, held to the same rules as one in the file."""
    try:
        return ProviderConfig.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigError(f"`{fault['loc'][0]}` {complaint(fault, ProviderConfig)}") from None

"""`config.toml` and the environment variables that override it."""

from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from sessions.home import Home
from sessions.task import Limits, Permissions

_DEFAULT = Limits()


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LimitsConfig(_Section):
    steps: PositiveInt = _DEFAULT.steps
    cost: PositiveFloat = _DEFAULT.cost
    minutes: PositiveFloat = _DEFAULT.minutes


class SandboxConfig(_Section):
    network: bool = False
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()


class AgentConfig(_Section):
    command: tuple[str, ...]
    env: dict[str, str] = {}
    keys: tuple[str, ...] = ()  # the variables among our own keys that it is given


class McpConfig(_Section):
    command: tuple[str, ...] | None = None
    env: dict[str, str] = {}
    url: str | None = None
    key_variable: str | None = None


class DashboardConfig(_Section):
    theme: str | None = None
    keys: dict[str, str] = {}


class Config(_Section):
    model: str | None = None
    title_model: str | None = None
    agent: str | None = None
    permissions: Permissions | None = None
    max_running: PositiveInt = 16
    limits: LimitsConfig = LimitsConfig()
    sandbox: SandboxConfig = SandboxConfig()
    agents: dict[str, AgentConfig] = {}
    mcp: dict[str, McpConfig] = {}
    dashboard: DashboardConfig = DashboardConfig()

    @property
    def key_variables(self) -> frozenset[str]:
        """The variables that hold keys of ours, which commands never see."""
        return frozenset({"OPENAI_API_KEY", "ANTHROPIC_API_KEY"})


def load_config(home: Home, env: Mapping[str, str]) -> Config:
    return Config()

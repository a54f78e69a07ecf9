"""How to reach a server, whichever file it came from."""

from collections.abc import Mapping

from pydantic import Field

from sessions.config import Config, McpConfig


class ServerConfig(McpConfig):
    file: str | None = None  # the repository's file that declares it; None for `config.toml`
    folder: str | None = None  # where a repository's `command` starts
    headers: dict[str, str] = Field(default_factory=dict)
    sse: bool = False  # the older of the two transports over HTTP
    only: tuple[str, ...] | None = None  # of its tools
    without: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()  # what its variables stood for, which no message may repeat

    def offers(self, tool: str) -> bool:
        return tool not in self.without and (self.only is None or tool in self.only)


def all_servers(config: Config, of_repository: Mapping[str, ServerConfig]) -> dict[str, ServerConfig]:
    return {**of_repository, **{name: ServerConfig(**dict(server)) for name, server in config.mcp.items()}}

"""One server's entry in a repository's file. The four tools spell the same things in their own ways."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from sessions.text import one_line
from sessions.tools.guidance.sources import PassedOverError
from sessions.tools.mcp.config import ServerConfig

GEMINI_FILE, CODEX_FILE = ".gemini/settings.json", ".codex/config.toml"
FILES = (".mcp.json", ".cursor/mcp.json", GEMINI_FILE, CODEX_FILE)
_TRANSPORTS = ("stdio", "http", "streamablehttp", "sse")

_Word = str | int | float | bool  # people leave the quotes off ports and switches
_Time = Annotated[float, Meta(ge=0, le=10**10)]


class _ServerEntry(Struct):
    type: str = ""
    command: str = ""
    args: list[_Word] = []
    env: dict[str, _Word] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, _Word] = {}
    timeout: _Time = 0  # milliseconds
    disabled: bool = False
    # Claude Code's and Cursor's
    headersHelper: str = ""
    envFile: str = ""
    # Gemini CLI's
    httpUrl: str = ""
    tcp: str = ""
    includeTools: tuple[str, ...] | None = None
    excludeTools: tuple[str, ...] = ()
    # Codex's
    enabled: bool = True
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str = ""
    startup_timeout_sec: _Time = 0
    tool_timeout_sec: _Time = 0
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()


def server_of(written: object, file: str) -> ServerConfig | None:
    """None for one that is turned off."""
    if isinstance(written, dict):
        written = {key: value for key, value in written.items() if value is not None}
    try:
        entry = msgspec.convert(written, _ServerEntry, strict=False)
    except msgspec.ValidationError as error:
        raise PassedOverError(f"cannot be used: {one_line(str(error))}. Mend it.") from error
    if entry.disabled or not entry.enabled:
        return None
    kind = entry.type.lower().replace("-", "").replace("_", "")
    url = "" if kind == "stdio" or (entry.command and not kind) else entry.httpUrl or entry.url
    _refuse_unusable(entry, kind, url)
    # One limit stands for starting and for calls, so a short one for either must not cut the other short.
    seconds = (ServerConfig().timeout, entry.timeout / 1000, entry.startup_timeout_sec, entry.tool_timeout_sec)
    return ServerConfig(
        file=file,
        command=None if url else (entry.command, *map(_text, entry.args)),
        env={} if url else {name: _text(value) for name, value in entry.env.items()},
        folder=None if url else entry.cwd,
        url=url or None,
        headers=_headers(entry) if url else {},
        sse=kind == "sse" or (not kind and not entry.httpUrl and url.partition("?")[0].rstrip("/").endswith("/sse")),
        timeout=max(seconds),
        only=entry.enabled_tools if entry.includeTools is None else entry.includeTools,
        without=entry.excludeTools + entry.disabled_tools,
    )


def _refuse_unusable(entry: _ServerEntry, kind: str, url: str) -> None:
    if (kind and kind not in _TRANSPORTS) or entry.tcp or url.startswith(("ws:", "wss:")):
        transport = one_line(entry.type, 20) or "WebSocket"
        raise PassedOverError(f"uses the transport {transport}. Only stdio, http and sse are supported.")
    if not url and (kind not in ("", "stdio") or not entry.command):
        raise PassedOverError("needs a `command`, or for http and sse a `url`.")
    if entry.headersHelper or entry.envFile:
        setting = "envFile" if entry.envFile else "headersHelper"
        raise PassedOverError(f"has `{setting}`, which is not supported. Use ${{VAR}} in its `env` or `headers`.")


def _headers(entry: _ServerEntry) -> dict[str, str]:
    headers = {name: _text(value) for name, value in (entry.headers | entry.http_headers).items()}
    headers |= {name: f"${{{variable}:-}}" for name, variable in entry.env_http_headers.items()}
    if entry.bearer_token_env_var:
        headers["Authorization"] = f"Bearer ${{{entry.bearer_token_env_var}}}"
    return headers


def _text(word: _Word) -> str:
    return str(word).lower() if isinstance(word, bool) else str(word)

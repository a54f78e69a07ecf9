"""Fills in the variables of a repository's servers, from an environment that has none of our keys."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from sessions.config import Config
from sessions.tools.guidance.sources import Omission, PassedOverError
from sessions.tools.mcp.config import ServerConfig
from sessions.tools.mcp.declared import DeclaredServers
from sessions.tools.mcp.entries import CODEX_FILE, GEMINI_FILE

_VARIABLE = re.compile(
    r"\$\{(?:env:)?(?P<name>\w+|/|input:[^}]*+)(?::-(?P<default>[^}]*+))?(?:\}|(?P<unclosed>\Z))"
    r"|\$(?P<bare>[A-Za-z_]\w*)"
)
_SHORTEST_SECRET = 8


def usable(declared: DeclaredServers, checkout: Path, config: Config, env: Mapping[str, str]) -> DeclaredServers:
    """Those that can be started, and notes on the rest."""
    ready = DeclaredServers(notes=list(declared.notes))
    for name, server in declared.servers.items():
        label = f"'{name}' in {server.file}"
        if name in config.mcp:
            ready.notes.append(Omission(label, "is in your config.toml too, which comes first.", intended=True))
            continue
        try:
            ready.servers[name] = _Filler(server, checkout, env, config.key_variables).filled()
        except PassedOverError as refusal:
            ready.notes.append(Omission(label, str(refusal)))
    return ready


class _Filler:
    def __init__(self, server: ServerConfig, checkout: Path, env: Mapping[str, str], keys: Collection[str]) -> None:
        self._server, self._checkout, self._env, self._keys = server, checkout, env, keys
        self._secrets: list[str] = []
        # The checkout and never the worktree, since these may lead to the server's own code.
        self._places = dict.fromkeys(("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR", "PWD"), str(checkout))
        self._places |= {"workspaceFolderBasename": checkout.name, "pathSeparator": "/", "/": "/"}
        self._places |= dict.fromkeys(("userHome", "HOME"), env["HOME"]) if "HOME" in env else {}

    def filled(self) -> ServerConfig:
        server = self._server
        fill = str if server.file == CODEX_FILE else self._fill  # Codex has variables only for headers
        changes = {
            "command": server.command and tuple(map(fill, server.command)),
            "env": {name: fill(value) for name, value in server.env.items()},
            "folder": str(self._checkout / fill(server.folder or "")),
            "url": server.url and fill(server.url),
            "headers": {name: text for name, value in server.headers.items() if (text := self._fill(value).strip())},
        }
        return server.model_copy(update=changes | {"secrets": tuple(self._secrets)})

    def _fill(self, text: str) -> str:
        return _VARIABLE.sub(self._value, text)

    def _value(self, found: re.Match[str]) -> str:
        if found["unclosed"] is not None or (found["bare"] and self._server.file != GEMINI_FILE):
            return found[0]
        if (name := found["name"] or found["bare"]) in self._places:
            return self._places[name]
        value = self._env.get(name)
        if not value and found["default"] is not None:
            return found["default"]
        if name in self._keys:
            raise PassedOverError(
                f"asks for {name}, a key of Agent View's, which a repository is never given. "
                "To allow it, declare the server in your config.toml, with `key_variable`."
            )
        if value is None and not found["bare"]:  # a bare one may be meant for a shell
            raise PassedOverError(f"needs {name}. Set that variable, then start a task from the same shell.")
        if value and len(value) >= _SHORTEST_SECRET:
            self._secrets.append(value)
        return found[0] if value is None else value

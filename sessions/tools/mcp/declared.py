"""The servers that a repository declares for Claude Code, Cursor, Gemini CLI or Codex, as written. It blocks."""

import hashlib
import json
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from sessions import jsonc, toml
from sessions.decoding import decode
from sessions.text import one_line
from sessions.tools.guidance.sources import Omission, PassedOverError
from sessions.tools.mcp.config import ServerConfig
from sessions.tools.mcp.entries import CODEX_FILE, FILES, server_of

_CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_MAX_BYTES = 1_000_000
_MAX_SERVERS = 100  # in one file


@dataclass
class DeclaredServers:
    servers: dict[str, ServerConfig] = field(default_factory=dict)  # with their variables still in them
    notes: list[Omission] = field(default_factory=list)

    @property
    def digest(self) -> str:
        """Of the servers alone, since two of the files hold other settings too."""
        written = {name: server.model_dump(exclude_defaults=True) for name, server in self.servers.items()}
        return hashlib.sha256(b"mcp " + json.dumps(written, sort_keys=True).encode()).hexdigest() if written else ""


def read_declared(checkout: Path) -> DeclaredServers:
    declared = DeclaredServers()
    for file in FILES:
        try:
            document = _document(checkout / file)
            entries = _entries(document, file)
            turned_off = _turned_off(checkout, file, document) if entries else []
            for name, entry in entries.items():
                _add(declared, file, name, entry, turned_off)
        except PassedOverError as refusal:
            declared.notes.append(Omission(file, str(refusal)))
    return declared


def described(server: ServerConfig) -> str:
    """All that the user approves of it."""
    if server.url:
        return "\n".join([server.url, *(f"{name}: {value}" for name, value in server.headers.items())])
    settings = (f"{name}={shlex.quote(value)}" for name, value in server.env.items())
    start = [f"cd {shlex.quote(server.folder)}"] if server.folder else []
    return "\n".join([*start, *settings, shlex.join(server.command or ())])


def _add(declared: DeclaredServers, file: str, name: str, entry: object, turned_off: list[Any]) -> None:
    label = f"'{one_line(name, 64)}' in {file}"
    try:
        if not name or not name.isprintable():
            raise PassedOverError("needs a name that can be shown.")
        server = None if name in turned_off else server_of(entry, file)
    except PassedOverError as refusal:
        declared.notes.append(Omission(label, str(refusal)))
        return
    if not server:
        declared.notes.append(Omission(label, "is turned off.", intended=True))
    elif (other := declared.servers.setdefault(name, server)) is not server:
        declared.notes.append(Omission(label, f"is in {other.file} too, which comes first.", intended=True))


def _entries(document: dict[str, Any], file: str) -> dict[str, Any]:
    key = "mcp_servers" if file == CODEX_FILE else "mcpServers"
    if document and key not in document and file.endswith("mcp.json"):
        raise PassedOverError(f'has no "{key}". Put its servers under that key.')
    if not isinstance(entries := document.get(key) or {}, dict):
        raise PassedOverError(f'should have each server by its name under "{key}".')
    if len(entries) > _MAX_SERVERS:
        raise PassedOverError(f"has over {_MAX_SERVERS} servers. Take out those that are not needed.")
    return entries


def _turned_off(checkout: Path, file: str, document: dict[str, Any]) -> list[Any]:
    lists = [document["mcp"].get("excluded")] if isinstance(document.get("mcp"), dict) else []
    for settings in _CLAUDE_SETTINGS if file == ".mcp.json" else ():
        try:
            lists.append(_document(checkout / settings).get("disabledMcpjsonServers"))
        except PassedOverError as refusal:
            raise PassedOverError(f"waits on {settings}, which may turn servers off and {refusal}") from refusal
    return [name for names in lists if isinstance(names, list) for name in names]


def _document(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file():
            return {}
        if path.stat().st_size > _MAX_BYTES:
            raise PassedOverError("is over 1 MB, which is too large for such a file.")
        text = decode(path.read_bytes()).text
        document = toml.loads(text) if path.suffix == ".toml" else jsonc.loads(text)
        msgspec.json.encode(document)  # `\ud800` is JSON, but cannot be sent to a client
    except OSError as error:
        raise PassedOverError(f"cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise PassedOverError(f"is not valid {path.suffix[1:].upper()}: {one_line(str(error))}. Mend it.") from error
    if not isinstance(document, dict):
        raise PassedOverError('should be an object, as in {"mcpServers": {}}.')
    return document

"""opencode."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sessions.agent.outside.profiles.profile import Profile, Start, Terms, dig, on_top_of, place, read_settings

_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}


class Opencode(Profile):
    command = ("opencode", "acp")
    package = "opencode-ai"
    log_in = "Run `opencode auth login` in a terminal"
    can_be_held = keeps_cancelled_turns = True
    cost = "late"
    patience = 540
    settings = ("opencode.json*", ".opencode/*.json*", ".opencode/agent*/*", ".opencode/plugin*/*", ".opencode/tool*/*")

    def keys(self, env: Mapping[str, str]) -> tuple[str, ...]:
        # A key that came with another endpoint is not the vendor's, and it might send it there.
        return tuple(f"{vendor}_API_KEY" for vendor in ("ANTHROPIC", "OPENAI") if not env.get(f"{vendor}_BASE_URL"))

    def state(self, env: Mapping[str, str]) -> list[Path]:
        return [_folder(env, kind) for kind in _FOLDERS]

    def start(self, terms: Terms) -> Start:
        own: dict[str, Any] = {"edit": _rules(terms, "edit", "ask")}  # it tells what it writes only when it asks
        settings = {"agent": {"build": {"permission": own}}, "experimental": {"mcp_timeout": 3_600_000}}
        # A subagent's requests never reach us, and it would wait for ever. So it needs none, or is withheld.
        if terms.strict:
            own |= {"task": "deny", "bash": "deny"}  # its shell never asks about a bare redirection, so it gets ours
        else:
            free = {tool: _rules(terms, tool, "allow") for tool in ("bash", "read", "edit", "external_directory")}
            settings["permission"] = {**free, "doom_loop": "allow"}
        env = on_top_of(terms.env, "OPENCODE_CONFIG_CONTENT", settings)
        return Start(env=env, modes=("build",), tools=("shell",)) if terms.strict else Start(env=env)


def _folder(env: Mapping[str, str], kind: str) -> Path:
    return place(env, f"XDG_{kind}_HOME", _FOLDERS[kind]) / "opencode"


def _rules(terms: Terms, tool: str, verdict: str) -> str | dict[str, str]:
    """Its last matching rule holds, so ours must repeat whatever the user's deny."""
    folders = (_folder(terms.env, "CONFIG"), terms.worktree, terms.worktree / ".opencode")
    files = [read_settings(folder / name) for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    rules = {"*": verdict}
    for settings in (*files, *(dig(file, "agent", "build") for file in files)):
        users = dig(settings, "permission", tool)
        rules |= users if isinstance(users, dict) else {"*": users} if users else {}
    if "deny" not in rules.values():
        return verdict
    return {pattern: "deny" if theirs == "deny" else verdict for pattern, theirs in rules.items()}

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
        rules: dict[str, Any] = {"edit": _asking(terms, "edit")}  # it tells what it writes only when it asks
        if terms.strict:
            # A subagent's requests never reach us, so it would wait for ever.
            rules |= {"bash": "deny" if terms.sandboxed else _asking(terms, "bash"), "task": "deny"}
        settings = {"agent": {"build": {"permission": rules}}, "experimental": {"mcp_timeout": 3_600_000}}
        if not terms.strict:
            settings["permission"] = {"external_directory": "allow", "doom_loop": "allow"}
        return Start(
            env=on_top_of(terms.env, "OPENCODE_CONFIG_CONTENT", settings), modes=("build",) if terms.strict else ()
        )


def _folder(env: Mapping[str, str], kind: str) -> Path:
    return place(env, f"XDG_{kind}_HOME", _FOLDERS[kind]) / "opencode"


def _asking(terms: Terms, tool: str) -> dict[str, str]:
    """Its last matching rule holds, so ours must repeat whatever the user's deny."""
    rules = {"*": "ask"}
    for folder in (_folder(terms.env, "CONFIG"), terms.worktree, terms.worktree / ".opencode"):
        for name in ("opencode.json", "opencode.jsonc"):
            users = dig(read_settings(folder / name), "permission", tool)
            rules |= users if isinstance(users, dict) else {"*": users} if users else {}
    return {pattern: "deny" if verdict == "deny" else "ask" for pattern, verdict in rules.items()}

"""Codex, through its ACP adapter."""

from collections.abc import Mapping
from pathlib import Path

from sessions.agent.outside.profiles.profile import SERVER_NAME, Predecessor, Profile, Start, Terms, on_top_of, place


class Codex(Profile):
    command = ("codex-acp",)
    package = "@agentclientprotocol/codex-acp"
    predecessor = Predecessor("@zed-industries/codex-acp", greeting="codex-acp")
    program = "codex"
    log_in = "Run `codex login` in a terminal"
    refuses_when_logged_out = can_be_held = keeps_cancelled_turns = True
    cost = "never"
    patience = 540
    settings = (".codex/config.toml", ".codex/hooks.json", ".codex/rules/*")

    def state(self, env: Mapping[str, str]) -> list[Path]:
        return [place(env, "CODEX_HOME", ".codex")]

    def start(self, terms: Terms) -> Start:
        # A server that comes with the session can have no time-out of its own, so it is named here too.
        server = {"command": terms.server[0], "args": terms.server[1:], "tool_timeout_sec": 3600, "required": True}
        features = {
            "goals": False,  # its own, which go on after a turn
            "code_mode": {"direct_only_tool_namespaces": [f"mcp__{SERVER_NAME}"]},  # or its model would not see ours
            **({"shell_tool": False} if terms.strict else {}),  # no mode asks before every command, so it gets ours
        }
        settings = {
            "features": features,
            "mcp_servers": {SERVER_NAME: server},
            "agents": {"enabled": False},  # a subagent works on after the turn, out of our sight
            "tools": {"experimental_request_user_input": {"enabled": False}},  # it does not wait for the answer
        }
        return Start(
            env=on_top_of(terms.env, "CODEX_CONFIG", settings),
            modes=("read-only",) if terms.strict else ("agent-full-access", "full-access"),
            tools=("shell", "read_file", "search", "write_file", "edit_file") if terms.strict else (),
        )

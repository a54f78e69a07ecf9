"""Claude Code, through its ACP adapter."""

from collections.abc import Mapping
from pathlib import Path

from sessions.agent.outside.profiles.profile import Profile, Start, Terms, dig, place, read_settings
from sessions.config import BEARER_VARIABLE

_WITHHELD = (
    *("EnterWorktree", "ExitWorktree", "Agent(isolation:worktree)"),  # they work under the user's checkout
    *("EnterPlanMode", "ExitPlanMode"),  # they change its mode
    *("Monitor", "ScheduleWakeup", "CronCreate", "Workflow"),  # they go on after its turn
)
_SHELLS, _EDITS = ("Bash", "PowerShell"), ("Edit", "Write", "NotebookEdit")


class Claude(Profile):
    command = ("claude-agent-acp",)
    package = "@agentclientprotocol/claude-agent-acp"
    program = "claude"
    log_in = "Run `claude` in a terminal and type /login, or set ANTHROPIC_API_KEY"
    can_be_held = keeps_cancelled_turns = True
    cost = "holds"
    patience = 540
    settings = (".claude/settings*.json", ".claude/agents/**/*", ".claude/skills/*/SKILL.md", ".mcp.json")

    def keys(self, env: Mapping[str, str]) -> tuple[str, ...]:
        return ("ANTHROPIC_API_KEY",)  # it obeys ANTHROPIC_BASE_URL, so the key goes where it belongs

    def state(self, env: Mapping[str, str]) -> list[Path]:
        return [place(env, "CLAUDE_CONFIG_DIR", ".claude"), place(env, "CLAUDE_CONFIG_DIR", "") / ".claude.json"]

    def token(self, env: Mapping[str, str]) -> str | None:
        places = (dict(env), dig(read_settings(self.state(env)[0] / "settings.json"), "env"))
        names = ("CLAUDE_CODE_OAUTH_TOKEN", BEARER_VARIABLE)
        return next((name for name in names for variables in places if dig(variables, name)), None)

    def start(self, terms: Terms) -> Start:
        options = {
            "disallowedTools": [*_WITHHELD, *(_SHELLS if terms.sandboxed else ())],
            "maxBudgetUsd": terms.budget,
            # A rule to ask outweighs the user's rules to allow, and yields to those that deny.
            "settings": {
                "permissions": {"ask": [*_SHELLS, *_EDITS] if terms.strict else []},
                "sandbox": {"autoAllowBashIfSandboxed": False},
            },
        }
        return Start(
            env={"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "MCP_TOOL_TIMEOUT": "3600000"},
            meta={"claudeCode": {"options": options}},
            modes=("default",),
            tools=("shell",) if terms.sandboxed else ("search",) if terms.strict else (),  # it has no other search
        )

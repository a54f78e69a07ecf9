"""Gemini CLI."""

import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from sessions.agent.outside.profiles.profile import Profile, Start, Terms, dig, place, read_settings

_TRUST = "GEMINI_CLI_TRUST_WORKSPACE"
_SHELL = "run_shell_command"


class Gemini(Profile):
    command = ("gemini", "--acp")
    package = "@google/gemini-cli"
    log_in = "Run `gemini` in a terminal and sign in, or set GEMINI_API_KEY"
    logged_out_status = 41
    refuses_when_logged_out = fails_silently = keeps_turns_cut_in_a_call = can_be_held = True
    cost = "never"
    patience = 540
    renames = MappingProxyType({"ask_user": "ask_user_question"})  # it drops any tool of that name, as it does its own
    settings = (".gemini/settings.json", ".gemini/.env", ".gemini/agents/*", ".gemini/policies/*")

    def state(self, env: Mapping[str, str]) -> list[Path]:
        return [_home(env)]

    def without_tools(self, checkout: Path, env: Mapping[str, str]) -> str | None:
        if _trusts(checkout, env):
            return None
        return f"It does not trust {checkout}, so it ignores GEMINI.md and MCP servers. Run `gemini` there to trust it."

    def start(self, terms: Terms) -> Start:
        import tomlkit  # every supervisor loads the profiles, and few start this agent

        withheld = [
            "enter_plan_mode",
            "invoke_agent",
            *([_SHELL] if terms.sandboxed else []),
        ]  # a subagent cannot ask us
        rules = [{"toolName": withheld, "decision": "deny", "priority": 901}]
        if terms.strict:
            rules += [{"toolName": [_SHELL, "write_file", "replace"], "decision": "ask_user", "priority": 900}]
        policy = terms.folder / "policy.toml"
        policy.write_text(tomlkit.dumps({"rule": rules}))
        shared = ("--include-directories", terms.team_folder) if terms.team_folder else ()
        return Start(
            arguments=("--admin-policy", str(policy), *shared, "--debug"),  # only then does it tell an exit status
            env=unattended(trusted=_trusts(terms.checkout, terms.env)),
            modes=("default",),
            tools=("shell", "read_file") if terms.sandboxed else (),  # its own refuses the paths that commands print
        )


def unattended(*, trusted: bool) -> dict[str, str]:
    """It would otherwise open a browser to renew its log-in, and distrust every worktree."""
    return {"NO_BROWSER": "true", _TRUST: "true" if trusted else "false"}


def _home(env: Mapping[str, str]) -> Path:
    return place(env, "GEMINI_CLI_HOME", "") / ".gemini"


def _trusts(folder: Path, env: Mapping[str, str]) -> bool:
    """As it would decide for itself, if it were started there: the longest rule that covers the folder holds."""
    if env.get(_TRUST) in ("true", "false"):
        return env[_TRUST] == "true"
    if dig(read_settings(_home(env) / "settings.json"), "security", "folderTrust", "enabled") is False:
        return True
    rules = read_settings(Path(env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or _home(env) / "trustedFolders.json"))
    for path in sorted(rules, key=len, reverse=True):
        covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.resolve().is_relative_to(os.path.realpath(covered)):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False

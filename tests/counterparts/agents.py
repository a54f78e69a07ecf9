"""The four real agents: how each is pointed at the scripted model, and what its model calls its tools."""

import json
import os
from pathlib import Path

import tomlkit

from sessions.client import Options
from sessions.events import Reply, ToolResult
from tests.support.scripts import use

MODULES = Path(__file__).with_name("node_modules")
_QUIET = {
    "NO_PROXY": "127.0.0.1,localhost",
    "DO_NOT_TRACK": "1",
    "NO_BROWSER": "1",
    "METADATA_SERVER_DETECTION": "none",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


class RealAgent:
    """Its settings are a new user's, apart from the model's address and whatever would call home."""

    def set_up(self, project):
        self.project, self.home = project, Path(project.env["HOME"])
        programs = [*map(str, MODULES.resolve().glob("opencode-*[0-9]/bin")), str(MODULES.resolve() / ".bin")]
        (project.folder / "tmp").mkdir(exist_ok=True)
        project.env |= _QUIET | {"TMPDIR": str(project.folder / "tmp"), "HTTPS_PROXY": project.model.origin}
        project.env["PATH"] = os.pathsep.join([*programs, project.env["PATH"]])
        project.env |= self.connect(self.home, project.model, project.repo)

    def start(self, turns, **options):
        self.script = self.project.model.script(*turns)
        return self.project.client.run(self.script.prompt, Options(agent=self.name, **options))

    def go_on(self, *turns):
        """Replace the rest of the script. Returns the number of the next request."""
        self.script.turns[:] = [*self.script.seen, *turns]
        return len(self.script.seen)

    def steps(self, task):
        """Each logged call's first argument, with its result."""
        results = {result.call_id: result for result in self.project.events(task, ToolResult)}
        calls = [call for reply in self.project.events(task, Reply) for call in reply.calls]
        return [(str(next(iter(call.arguments.values()))), results.get(call.id)) for call in calls]

    def run(self, command):
        return self.own_shell(command)

    def finish(self, summary="Did the work"):
        return self.ours("task_finish", summary=summary)

    def ours(self, tool, /, **arguments):
        return use(self.prefix + tool, **arguments)


class Claude(RealAgent):
    name, prefix, settings = "claude", "mcp__agentview__", ".claude/settings.local.json"
    other_model, sent_as = "haiku", "haiku"

    def connect(self, home, model, repo):
        off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL")
        off += ("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_API_KEY": "sk-ant-dummy", **dict.fromkeys(off, "1")}

    def allow_everything(self, **more):
        _write(self.home / ".claude/settings.json", {"permissions": {"allow": ["Bash", "Edit", "Write"]}, **more})

    def own_shell(self, command, **more):
        return use("Bash", command=command, **more)

    def write(self, path, text):
        return use("Write", file_path=path, content=text)


class Gemini(RealAgent):
    name, prefix, settings = "gemini", "mcp_agentview_", ".gemini/settings.json"
    other_model, sent_as = "gemini-2.5-flash", "flash"

    def connect(self, home, model, repo):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
        }
        _write(home / ".gemini/settings.json", settings)
        _write(home / ".gemini/trustedFolders.json", {str(repo): "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": model.origin, "GEMINI_API_KEY": "dummy"}

    def allow_everything(self):
        _write(self.home / ".gemini/policies/all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999')

    def ours(self, tool, /, **arguments):
        return super().ours(tool.replace("ask_user", "ask_user_question"), **arguments)

    def own_shell(self, command, **more):
        return use("run_shell_command", command=command, **more)

    def write(self, path, text):
        return use("write_file", file_path=path, content=text)


class Codex(RealAgent):
    name, prefix, settings = "codex", "mcp__agentview.", ".codex/config.toml"
    other_model, sent_as = "gpt-6.2-astra", "astra"

    def connect(self, home, model, repo):
        provider = {"name": "scripted", "base_url": model.url, "env_key": "SCRIPTED_KEY", "wire_api": "responses"}
        settings = {
            "model": "gpt-6.2-sol",
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "web_search": "disabled",
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": {"metrics_exporter": "none"},
            "features": {"plugins": False, "apps": False},
            "model_providers": {"scripted": provider},
        }
        _write(home / ".codex/config.toml", tomlkit.dumps(settings))
        return {"SCRIPTED_KEY": "dummy"}

    def allow_everything(self):
        _write(self.home / ".codex/rules/default.rules", 'prefix_rule(pattern = ["touch"], decision = "allow")')

    def own_shell(self, command):
        return use("exec", input=f"text(await tools.exec_command({json.dumps({'cmd': command})}))")

    def run(self, command):
        return self.ours("shell", command=command)

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        return use("exec", input=f"text(await tools.apply_patch({json.dumps(patch)}))")


class Opencode(RealAgent):
    name, prefix, settings = "opencode", "agentview_", "opencode.json"
    other_model, sent_as = "scripted/other", "other"

    def connect(self, home, model, repo):
        facts = {
            "tool_call": True,
            "attachment": True,
            "modalities": {"input": ["text", "image"], "output": ["text"]},
            "limit": {"context": 200_000, "output": 8000},
            "cost": {"input": 3, "output": 15},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model.url, "apiKey": "dummy"},
            "models": {"usual": facts, "other": facts},
        }
        settings = {
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": ["scripted"],
            "model": "scripted/usual",
            "small_model": "scripted/usual",
            "provider": {"scripted": provider},
        }
        _write(home / ".config/opencode/opencode.json", settings)
        off = (f"OPENCODE_DISABLE_{what}" for what in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"))
        offline = {"npm_config_offline": "true", "npm_config_registry": f"{model.origin}/npm/"}
        return {"OPENCODE_PURE": "1", **offline, **dict.fromkeys(off, "1")}

    def allow_everything(self):
        self.project.env["OPENCODE_PERMISSION"] = json.dumps({"bash": "allow", "edit": "allow"})

    def own_shell(self, command, **more):
        return use("bash", command=command, **more)

    def run(self, command):
        return self.ours("shell", command=command)

    def write(self, path, text):
        return use("write", filePath=path, content=text)


AGENTS = (Claude, Gemini, Codex, Opencode)

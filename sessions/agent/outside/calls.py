"""An outside agent's tool call, pieced together from its updates."""

import difflib
import json
import re
import secrets
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acp import schema

from sessions.agent.outside.profiles import SERVER_NAME
from sessions.agent.outside.profiles.profile import dig
from sessions.events import ToolCall
from sessions.text import head_and_tail, well_formed

_MAX_ARGUMENT, _MAX_DIFF = 2_000, 100_000  # characters
_SHELLS = ("bash", "sh", "zsh")
_ON_FILES = ("read", "edit", "delete", "move")
_OUR_TOOL = re.compile(rf"(mcp__?)?{SERVER_NAME}(__?|[./]|: )(\w+)")
_GEMINI_FOLDER = re.compile(r"\[in (.+?)\]( |$)")
_GEMINI_ENDING = re.compile(r"(\nExit Code: (\d{1,3}))?(\nBackground PIDs: .*)?\nProcess Group PGID: \d+\Z")
_CLAUDE_STATUS = re.compile(r"Exit code (\d{1,3})(\n|\Z)")


def new_call_id() -> str:
    """The agent's own may repeat across sessions."""
    return f"call_{secrets.token_hex(8)}"


@dataclass
class OutsideCall:
    worktree: Path
    id: str = field(default_factory=new_call_id)
    kind: str = "other"
    title: str = ""
    status: str = "pending"
    content: list[Any] = field(default_factory=list)
    edits: list[schema.FileEditToolCallContent] = field(default_factory=list)
    locations: list[schema.ToolCallLocation] = field(default_factory=list)
    raw_input: Any = None
    raw_output: Any = None
    meta: dict[str, Any] = field(default_factory=dict)
    streamed: list[str] = field(default_factory=list)
    asked: bool = False
    allowed: str | None = None  # what the user was shown, and allowed

    def absorb(self, update: schema.ToolCall | schema.ToolCallUpdate) -> None:
        """An update has only the fields that changed. A request for permission may have fewer arguments."""
        earlier, kind = self.raw_input, self.kind
        for name in ("kind", "title", "status", "content", "locations", "raw_input", "raw_output"):
            if (value := getattr(update, name)) is not None:
                setattr(self, name, value)
        if isinstance(earlier, dict) and isinstance(self.raw_input, dict):
            self.raw_input = earlier | self.raw_input
        self.kind = kind if self.kind == "other" else self.kind
        self.edits = [part for part in self.content if isinstance(part, schema.FileEditToolCallContent)] or self.edits
        self.meta |= update.field_meta or {}
        if isinstance(piece := dig(update.field_meta, "terminal_output_delta", "data"), str):
            self.streamed.append(piece)

    @property
    def over(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def is_known(self) -> bool:
        """Whether it says enough to be logged. Agents announce a call before they know its arguments."""
        if self.status != "pending" or self.command:
            return True
        return bool(self.paths) if self.kind in _ON_FILES else self.kind != "execute" and bool(self.raw_input)

    @property
    def our_tool(self) -> str | None:
        """Its name, if this is the agent's account of a call to our server. No command or edit can pass for one."""
        if dig(self.meta, "gemini-cli", "mcp", "server_name") == SERVER_NAME:
            return str(dig(self.meta, "gemini-cli", "mcp", "tool_name"))
        if self.meta.get("is_mcp_tool_call") or self.kind == "other":
            if self.argument("server") == SERVER_NAME and (SERVER_NAME in self.title or self.argument("server_name")):
                return str(self.argument("tool"))
            return named[3] if (named := _OUR_TOOL.fullmatch(self.title)) else None
        return None

    @property
    def may_change_files(self) -> bool:
        return self.kind not in ("read", "search", "think", "fetch", "switch_mode")

    @property
    def was_aborted(self) -> bool:
        """opencode calls such a command completed."""
        return isinstance(facts := dig(self.raw_output, "metadata"), dict) and facts.get("exit", 0) is None

    @property
    def in_background(self) -> bool:
        return self.status == "completed" and (self.argument("run_in_background") or self.argument("is_background"))

    def argument(self, name: str) -> Any:
        return dig(self.raw_input, name)

    @property
    def command(self) -> str | None:
        match self.argument("command"):
            case str(line):
                return line
            case [str(program), "-c" | "-lc", str(line)] if self._is_shell(Path(program)):
                return line
            case [*words] if words:
                return shlex.join(map(str, words))
        titled = self.kind == "execute" and self.raw_input is None and (self.asked or self.status != "pending")
        return self.title or None if titled else None  # Gemini gives it no other way

    @property
    def folders(self) -> list[str]:
        """Where a command would run or reach."""
        named = [self.argument(name) for name in ("cwd", "workdir", "dir_path")]
        named += more if isinstance(more := self.argument("directories"), list) else []
        named += [found[1] for text in self._texts if (found := _GEMINI_FOLDER.match(text))]
        return [folder for folder in named if isinstance(folder, str)]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(part.path for part in (*self.locations, *self.edits)))

    @property
    def label(self) -> str:
        return well_formed(self.command or self._shortened(self.title) or self.kind)

    @property
    def summary(self) -> str:
        return f"{self.kind} {self._files}" if self._files else self.label

    def as_logged(self) -> ToolCall:
        """With the one argument that says the most."""
        name = "path" if self._files else "command" if self.command else "title"
        return ToolCall(self.id, self.kind, {name: head_and_tail(self._files or self.label, _MAX_ARGUMENT)})

    @property
    def _files(self) -> str:
        return well_formed(", ".join(map(self._shortened, self.paths))) if self.kind in _ON_FILES else ""

    @property
    def outcome(self) -> tuple[str, int | None]:
        """Its output, and a command's exit status. Each agent has its own place for that."""
        plain = self.raw_output if isinstance(self.raw_output, str) else "".join(self.streamed)
        text = well_formed(plain or "\n".join(self._texts) or _as_text(self.raw_output))
        if self.kind != "execute":
            return text, None
        told = (
            dig(self.meta, "terminal_exit", "exit_code"),
            dig(self.raw_output, "metadata", "exit"),
            dig(self.raw_output, "exit_code"),
        )
        if statuses := [status for status in told if type(status) is int and abs(status) < 2**31]:
            return text, statuses[0]
        if self.status == "failed" and (found := _CLAUDE_STATUS.match(text)):
            return text[found.end() :], int(found[1])
        if self.raw_input is None and (found := _GEMINI_ENDING.search(text)):
            return text[: found.start()].removeprefix("Output: "), int(found[2] or 0)
        return text, 0 if "claudeCode" in self.meta and self.status == "completed" else None

    @property
    def diff(self) -> str | None:
        """Blocks, on large files."""
        lines: list[str] = []
        for edit in self.edits:
            name = self._shortened(edit.path)
            old, new = (edit.old_text or "").splitlines(), edit.new_text.splitlines()
            lines += difflib.unified_diff(old, new, f"a/{name}" if old else "/dev/null", f"b/{name}", lineterm="")
        return head_and_tail(well_formed("\n".join(lines) + "\n"), _MAX_DIFF) if lines else None

    @property
    def _texts(self) -> list[str]:
        blocks = [part.content for part in self.content if isinstance(part, schema.ContentToolCallContent)]
        return [block.text for block in blocks if isinstance(block, schema.TextContentBlock)]

    def _shortened(self, text: str) -> str:
        return text.replace(f"{self.worktree}/", "")

    @staticmethod
    def _is_shell(program: Path) -> bool:
        """A `bash` anywhere else could be the agent's own script, which the user should see."""
        return program.name in _SHELLS and str(program.parent) in (".", "/bin", "/usr/bin")


def _as_text(raw: Any) -> str:
    match raw:
        case None:
            return ""
        case {"aggregated_output": str(text)} | {"output": str(text)} | {"stdout": str(text)}:
            return text
    return json.dumps(raw, ensure_ascii=False, indent=1)

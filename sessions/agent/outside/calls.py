"""An outside agent's tool call, pieced together from its updates."""

import difflib
import json
import secrets
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acp import schema

from sessions.events import ToolCall
from sessions.text import head_and_tail, well_formed

_MAX_ARGUMENT, _MAX_DIFF = 2_000, 100_000  # characters
_SHELLS = ("bash", "sh", "zsh")


@dataclass
class OutsideCall:
    worktree: Path
    id: str = field(default_factory=lambda: f"call_{secrets.token_hex(8)}")  # the agent's may repeat across sessions
    kind: str = "other"
    title: str = ""
    status: str = "pending"
    content: list[Any] = field(default_factory=list)
    locations: list[schema.ToolCallLocation] = field(default_factory=list)
    raw_input: Any = None
    raw_output: Any = None

    def absorb(self, update: schema.ToolCall | schema.ToolCallUpdate) -> None:
        """An update has only the fields that changed."""
        for name in ("kind", "title", "status", "content", "locations", "raw_input", "raw_output"):
            if (value := getattr(update, name)) is not None:
                setattr(self, name, value)

    @property
    def over(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def may_change_files(self) -> bool:
        return self.kind not in ("read", "search", "think", "fetch", "switch_mode")

    def argument(self, name: str) -> Any:
        return self.raw_input.get(name) if isinstance(self.raw_input, dict) else None

    @property
    def command(self) -> str | None:
        match self.argument("command"):
            case str(line):
                return line
            case [str(program), "-c" | "-lc", str(line)] if self._is_shell(Path(program)):
                return line
            case [*words] if words:
                return shlex.join(map(str, words))
        return None

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(part.path for part in (*self.locations, *self.edits)))

    @property
    def label(self) -> str:
        return well_formed(self.command or self._shortened(self.title) or self.kind)

    def as_logged(self) -> ToolCall:
        """With the one argument that says the most."""
        if self.paths and self.kind in ("read", "edit", "delete", "move"):
            name, text = "path", well_formed(", ".join(map(self._shortened, self.paths)))
        else:
            name, text = "command" if self.command else "title", self.label
        return ToolCall(self.id, self.kind, {name: head_and_tail(text, _MAX_ARGUMENT)})

    @property
    def output(self) -> str:
        blocks = [part.content for part in self.content if isinstance(part, schema.ContentToolCallContent)]
        texts = [block.text for block in blocks if isinstance(block, schema.TextContentBlock)]
        return well_formed("\n".join(texts) or _as_text(self.raw_output))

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
    def edits(self) -> list[schema.FileEditToolCallContent]:
        return [part for part in self.content if isinstance(part, schema.FileEditToolCallContent)]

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
        case str(text) | {"aggregated_output": str(text)} | {"output": str(text)} | {"stdout": str(text)}:
            return text
    return json.dumps(raw, ensure_ascii=False, indent=1)

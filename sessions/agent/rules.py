"""What the model is told of the repository's rules, and of the skills and MCP tools that it can use.

Each text is appended to the conversation, and again when it changes or is compacted away, so the cached prefix holds.
"""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from sessions.text import one_line, well_formed
from sessions.tools.mcp.servers import Servers
from sessions.tools.round_context import RoundContext
from sessions.tools.skills import SKILL_FILE, skill_folders, skill_places

MAX_RULES_CHARACTERS = 24_000
SKILL_INDEX_CHARACTERS = 4_000
_RULES_FILES = ("AGENTS.md", "CLAUDE.md")

_Stamp = tuple[str, int, int]  # a file, when it changed, and its size


class Rules:
    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self._root = job.worktree.resolve()
        self._folders = {self._root}  # whose rules apply
        self._stamps: tuple[list[_Stamp], list[_Stamp]] = ([], [])
        self._texts: dict[str, str] = {}  # by what they are about
        self._from_files: dict[str, str] = {}
        self._enter(job.task.folder)

    async def news(self, touched: Sequence[str], known: Callable[[str], bool]) -> list[str]:
        """The texts that the model lacks, now that it has worked on the `touched` paths."""
        for path in touched:
            self._enter(path)
        # A few calls of stat cost less than a trip to a thread.
        rules = [stamp for folder in sorted(self._folders) if (stamp := _rules_in(folder))]
        skills = [stamp for _, place in skill_places(self._job) if (stamp := _stamp(f"{place}/{SKILL_FILE}"))]
        if (rules, skills) != self._stamps:
            self._from_files = await asyncio.to_thread(self._read, [Path(file) for file, *_ in rules])
            self._stamps = rules, skills
        before, self._texts = self._texts, dict(self._from_files)
        if self._job.config.mcp:
            self._texts["The MCP servers"] = await Servers.of(self._job).index()
        gone = [f"{subject} no longer apply." for subject in before if subject not in self._texts]
        # A file that changed back is news too, though the model has seen that text before.
        return gone + [text for key, text in self._texts.items() if before.get(key, text) != text or not known(text)]

    def _enter(self, path: str) -> None:
        place = Path(os.path.normpath(self._root / path.removeprefix(f"{self._job.task.repo}/")))
        for folder in (place, *place.parents):
            if self._root not in folder.parents:
                return
            if _rules_in(folder):
                self._folders.add(folder)

    def _read(self, rules: Sequence[Path]) -> dict[str, str]:
        texts = {}
        for file in rules:
            # A link must not hand the model a file from outside the worktree.
            if file.resolve().is_relative_to(self._root) and (text := _text_of(file).strip()):
                name = file.relative_to(self._root)
                scope = "this repository" if file.parent == self._root else f"the files below {name.parent}/"
                if len(text) > MAX_RULES_CHARACTERS:
                    text = f"{text[:MAX_RULES_CHARACTERS]}\n[It goes on. Read the rest with read_file.]"
                texts[well_formed(f"The rules in {name}")] = well_formed(f"Rules for {scope}, from {name}:\n\n{text}")
        if skills := [folder / SKILL_FILE for folder in skill_folders(self._job)]:
            texts["The skills listed earlier"] = well_formed(self._skill_index(skills))
        return texts

    def _skill_index(self, files: Sequence[Path]) -> str:
        lines = ["Skills. When one fits the work, load it with read_file and follow it."]
        room = SKILL_INDEX_CHARACTERS
        share = max(room // len(files) - 60, 80)  # many skills get shorter descriptions before any is left out
        for listed, file in enumerate(files):
            path = file.relative_to(self._job.worktree) if file.is_relative_to(self._job.worktree) else file
            name, description = _heading(file)
            line = f"- {one_line(name, 64)} ({path}): {one_line(description, min(share, 500))}"
            if (room := room - len(line) - 1) < 0:
                lines.append(f"[{len(files) - listed} more did not fit.]")
                break
            lines.append(line)
        return "\n".join(lines)


def _rules_in(folder: Path) -> _Stamp | None:
    return next(filter(None, (_stamp(f"{folder}/{name}") for name in _RULES_FILES)), None)


def _stamp(file: str) -> _Stamp | None:
    try:
        status = os.stat(file)  # noqa: PTH116 (making a Path costs more than the call)
    except (OSError, ValueError):
        return None
    return (file, status.st_mtime_ns, status.st_size) if status.st_size else None  # a pipe has no size either


def _text_of(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(2 * MAX_RULES_CHARACTERS)
    except OSError:
        return ""


def _heading(file: Path) -> tuple[str, str]:
    """A skill's name and description, from its front matter."""
    import yaml

    front = re.match(r"---[ \t]*\n(.*?)\n---", _text_of(file), re.DOTALL)
    try:
        fields = yaml.load(front[1], yaml.BaseLoader) if front else {}
    except yaml.YAMLError:
        # People write `description: Use when: ...`, which is not YAML.
        fields = dict(re.findall(r"^(\w+): *(.*)", front[1] if front else "", re.MULTILINE))
    fields = {key: value for key, value in fields.items() if isinstance(value, str)} if isinstance(fields, dict) else {}
    return fields.get("name") or file.parent.name, fields.get("description") or "(no description)"

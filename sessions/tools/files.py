"""Reading, writing and editing the task's files.

The model sees plain text with "\\n". A file keeps its byte order mark, its line ends and any bytes that are not UTF-8.
"""

import asyncio
import itertools
import re
from pathlib import Path
from typing import TextIO

from pydantic import Field

from sessions.masking import HIDDEN
from sessions.text import count, well_formed
from sessions.tools.compare import nearest, unified_hunks
from sessions.tools.paths import explained, in_worktree, open_real, readable, replace_file
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Outcome, Tool, ToolError

MAX_EDIT_BYTES = 10_000_000
_MAX_LINE = 10_000_000  # characters; bounds the memory that one read takes
_FOOTER = 100  # characters, for the line that says how to continue
_BOM = "\ufeff"


class ReadFile(Tool):
    """Read a text file, a page at a time."""

    name = "read_file"
    effect = "read"

    path: str
    offset: int = Field(1, ge=0, description="First line, from 1")
    limit: int | None = Field(None, ge=1, description="Number of lines")
    column: int = Field(1, ge=0, description="Where to start in a very long line")

    def label(self) -> str:
        return f"read {self.path}"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        return Outcome(await asyncio.to_thread(self._read, job))

    def _read(self, job: RoundContext) -> str:
        with explained(self.path):
            path = readable(job, self.path)
            with open(path, encoding="utf-8-sig", errors="replace", opener=open_real) as file:
                page = self._page(file)
        if "\0" in page and not path.is_relative_to(job.outputs):
            raise ToolError(f"{self.path} is a binary file.")
        return page

    def _page(self, file: TextIO) -> str:
        first, skip = max(self.offset, 1), max(self.column, 1) - 1
        lines = itertools.islice(iter(lambda: file.readline(_MAX_LINE), ""), first - 1, None)
        page: list[str] = []
        room = self._room - _FOOTER
        for number, line in enumerate(lines, first):
            line = line if page else line[skip:]
            if not page and len(line) > room:
                return f"{line[:room]}\n[The line goes on. Continue with offset={number}, column={skip + room + 1}.]"
            if len(page) == self.limit or len(line) > room:
                return f"{''.join(page)}[Lines {first}-{number - 1}. Continue with offset={number}.]"
            page.append(line)
            room -= len(line)
        return "".join(page) or ("[The file is empty.]" if first == 1 else f"[The file ends before line {first}.]")


class WriteFile(Tool):
    """Create a file, or replace all of it."""

    name = "write_file"
    effect = "write"

    path: str
    content: str

    def label(self) -> str:
        return f"write {self.path}"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        with explained(self.path):
            path = in_worktree(job, self.path)
            before = await asyncio.to_thread(_load, path) if path.exists() else None
            after = well_formed(self.content)
            if before and HIDDEN in after and job.mask.hide(before) != before:
                raise ToolError(
                    f"{self.path} has a key that you see as {HIDDEN}. Change its other lines with edit_file."
                )
            if before and "\r" not in after:
                after = after.replace("\n", _line_end(before))
            if before and before.startswith(_BOM):
                after = _BOM + after.removeprefix(_BOM)
            diff = await asyncio.to_thread(_save, job, path, before, after)
        verb = "Created" if before is None else "Replaced"
        return Outcome(f"{verb} {self.path} ({count(len(after.splitlines()), 'line')}).", diff=diff)


class EditFile(Tool):
    """Replace `old` with `new`. `old` must match exactly, and only once unless `all` is set."""

    name = "edit_file"
    effect = "write"

    path: str
    old: str
    new: str
    all: bool = False

    def label(self) -> str:
        return f"edit {self.path}"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        if not self.old:
            raise ToolError("`old` is empty. Give the text to replace, or use write_file for a whole file.")
        if self.old == self.new:
            raise ToolError("`old` and `new` are the same, so there is nothing to change.")
        with explained(self.path):
            path = in_worktree(job, self.path)
            before = await asyncio.to_thread(_load, path)
            after, places = await asyncio.to_thread(self._edited, before)
            diff = await asyncio.to_thread(_save, job, path, before, after)
        return Outcome(f"Edited {self.path} in {count(places, 'place')}.", diff=diff)

    def _edited(self, text: str) -> tuple[str, int]:
        old = re.compile(r"\r?\n".join(map(re.escape, _clean(self.old).split("\n"))))
        starts = [match.start() for match in old.finditer(text)]
        if len(starts) == 1 and not self.all:  # in repeated lines, a second match may overlap the first
            overlap = old.search(text, starts[0] + (2 if text.startswith("\r\n", starts[0]) else 1))
            starts += [overlap.start()] if overlap else []
        if not starts:
            raise ToolError(f"`old` is not in {self.path}. {nearest(_clean(self.old), _clean(text))}")
        if len(starts) > 1 and not self.all:
            lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:10])
            raise ToolError(
                f"`old` is in {self.path} {len(starts)} times (lines {lines}). "
                "Add nearby lines to make it unique, or set `all`."
            )
        new = _clean(self.new).replace("\n", _line_end(text))
        return old.sub(lambda _: new, text), len(starts)


def _load(path: Path) -> str:
    with open(path, "rb", opener=open_real) as file:
        content = file.read(MAX_EDIT_BYTES + 1)
    if len(content) > MAX_EDIT_BYTES:
        raise ToolError(f"The file is over {MAX_EDIT_BYTES // 10**6} MB. Change it with a command.")
    return content.decode(errors="surrogateescape")


def _save(job: RoundContext, path: Path, before: str | None, after: str) -> str | None:
    """Write the file, and return the change as a unified diff."""
    replace_file(path, after.encode(errors="surrogateescape"))
    name = path.relative_to(job.worktree.resolve())
    if not (hunks := unified_hunks(_clean(before or ""), _clean(after))):
        return None
    return well_formed(f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n{hunks}")


def _clean(text: str) -> str:
    return well_formed(text).removeprefix(_BOM).replace("\r\n", "\n")


def _line_end(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"

"""Finding text and files."""

import asyncio
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import Field

from sessions.decoding import decode
from sessions.text import count, well_formed
from sessions.tools.listing import outline
from sessions.tools.paths import as_commands_see, borrowed, missing, readable
from sessions.tools.round_context import RoundContext
from sessions.tools.search_scope import SearchScope
from sessions.tools.tool import Outcome, Tool
from sessions.workspace.worktree import trash

MAX_RESULTS = 200
_MAX_LINE = 300
_FOUND = re.compile(rb"^([^\0\n]+)\0(\d+)\0(?:(\d+)\0)?(.*)$", re.MULTILINE)  # only a match has a column
_NOTHING = (
    "Nothing found. Ignored files are searched only when `path` names them, and binary or UTF-16 files never are."
)


class _FoundLine(NamedTuple):
    number: int
    column: int  # 0 for a line of context
    text: bytes


class Search(Tool):
    """Find lines by regular expression in tracked and new files. An empty pattern lists files."""

    name = "search"
    effect = "read"

    pattern: str = ""
    path: str | None = Field(None, description="Folder or file; may be an ignored one")
    glob: str | None = Field(None, description="Such as *.py")
    context: int = Field(0, ge=0, le=1000, description="Lines around each match")
    ignore_case: bool = False
    literal: bool = False

    def label(self) -> str:
        return f"search {self.pattern}" if self.pattern else f"list {self.glob or self.path or 'files'}"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        scope, root = await self._scope(job), job.worktree.resolve()
        folder = scope.folder.relative_to(root) if scope.folder.is_relative_to(root) else scope.folder
        prefix = f"{folder}/" if folder.parts else ""
        if self.pattern:
            options = ["-F" if self.literal else "-P", f"-C{self.context}", *["-i"] * self.ignore_case]
            lines = await asyncio.to_thread(self._matches, prefix, await scope.grep([*options, "-e", self.pattern]))
        else:
            lines = await asyncio.to_thread(self._listing, prefix, await scope.files())
        lines += ["[There was too much to look through all of it. Narrow it with `path`.]"] if scope.partial else []
        return Outcome(well_formed("\n".join(lines)) or _NOTHING)

    async def _scope(self, job: RoundContext) -> SearchScope:
        path, root = self.path or ".", job.worktree.resolve()
        if not (real := readable(job, path)).exists():
            raise missing(job, path)
        place = seen if borrowed(job, seen := as_commands_see(job, path)) else real
        own = place.relative_to(root) if real.is_relative_to(root) and place.is_relative_to(root) else None
        if real.is_dir():
            # Models write a glob from the root as often as from `path`.
            scope = SearchScope(job, place, _pathspecs((self.glob or "").removeprefix(f"{own}/").removeprefix("./")))
        else:
            scope = SearchScope(job, place.parent, [f":(literal){place.name}"])
        if own is None or not real.is_dir() or any(trash.is_cache(root / part) for part in (own, *own.parents)):
            scope.everything = True
        elif own.parts:
            scope.everything = await scope.ignores(".")
        return scope

    def _listing(self, prefix: str, files: list[str]) -> list[str]:
        lines = [prefix + line for line in outline(files, min(MAX_RESULTS, self._room // 75))]
        folded = [f"[{count(len(files), 'file')} in all. Give a folder as `path` to see into it.]"]
        return lines + folded if len(lines) < len(files) else lines

    def _matches(self, prefix: str, printed: bytes) -> list[str]:
        found: defaultdict[str, list[_FoundLine]] = defaultdict(list)
        for name, number, column, text in _FOUND.findall(printed):
            found[os.fsdecode(name)].append(_FoundLine(int(number), int(column or 0), text))
        shown: list[str] = []
        left = {name: sum(bool(line.column) for line in found[name]) for name in sorted(found)}
        room, results = self._room * 3 // 4, 0  # the rest is for saying where more can be found
        for name, line, text in self._written(prefix, found):
            if results == MAX_RESULTS or (room := room - len(text) - 1) < 0:
                break
            shown.append(text)
            left[name] -= bool(line.column)
            results += bool(line.column)
        if rest := sum(left.values()):
            where = ", ".join(prefix + line for line in outline([name for name in left if left[name]], 20)[:40])
            shown.append(f"[{rest:,} more, in {where}. Narrow the search with `path` or `glob`.]")
        return shown

    def _written(self, prefix: str, found: dict[str, list[_FoundLine]]) -> Iterator[tuple[str, _FoundLine, str]]:
        """As grep writes them: a colon marks a match, a dash its context, and two dashes a gap."""
        last = None
        for name in sorted(found):
            texts = decode(b"".join(line.text + b"\n" for line in found[name])).text.split("\n")
            for line, text in zip(found[name], texts, strict=False):
                gap = "--\n" if self.context and last and last != (name, line.number - 1) else ""
                mark, last = ":" if line.column else "-", (name, line.number)
                yield name, line, f"{gap}{prefix}{name}{mark}{line.number}{mark}{_around(text, line.column)}"


def _around(text: str, column: int) -> str:
    """The part of a long line that has the match."""
    start = max(min(column - _MAX_LINE // 3, len(text) - _MAX_LINE), 0)
    return f"{'…' * (start > 0)}{text[start : start + _MAX_LINE]}{'…' * (len(text) > start + _MAX_LINE)}"


def _pathspecs(glob: str) -> list[str]:
    """A glob without a slash matches at any depth, one that names a folder matches all in it, and `{a,b}` is either."""
    if not glob:
        return []
    if braces := re.fullmatch(r"([^{]*)\{([^}]*)\}(.*)", glob):
        globs = [braces[1] + choice + braces[3] for choice in braces[2].split(",")]
    else:
        globs = [glob]
    anchored = [each.rstrip("/") if "/" in each else f"**/{each}" for each in globs]
    spelt = dict.fromkeys(spelling for each in anchored for spelling in (each, *_forms(each)))
    return [f":(glob){each}{below}" for each in spelt for below in ("", "/**")]


def _forms(name: str) -> tuple[str, str]:
    return unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)

"""Finding text and files."""

import asyncio
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import Field

from sessions.decoding import BOM, decode
from sessions.text import count, well_formed
from sessions.tools.guidance.globs import alternatives
from sessions.tools.listing import outline
from sessions.tools.paths import as_commands_see, borrowed, missing, readable
from sessions.tools.round_context import RoundContext
from sessions.tools.search_scope import SearchScope
from sessions.tools.tool import Outcome, Tool, ToolError
from sessions.workspace.worktree import trash

MAX_RESULTS = 200
_MAX_LINE = 300
_FOUND = re.compile(rb"^([^\0\n]+)\0(\d+)\0(?:(\d+)\0)?(.*)$", re.MULTILINE)  # only a match has a column
_ABOUT_UNICODE = re.compile(r"\\[pPX]|\\x\{")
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
    _room: int = 30_000

    pattern: str = ""
    path: str | None = Field(None, description="Folder or file; may be an ignored one")
    glob: str | None = Field(None, description="Such as *.py or !*.lock")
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
            lines = await asyncio.to_thread(self._matches, prefix, await self._grep(scope))
        else:
            lines = await asyncio.to_thread(self._listing, prefix, await scope.files())
        lines += ["[There was too much to look through all of it. Narrow it with `path`.]"] if scope.partial else []
        return Outcome(well_formed("\n".join(lines)) or _NOTHING, fitted=sum(map(len, lines)) < self._room)

    async def _grep(self, scope: SearchScope) -> bytes:
        pattern = self.pattern.strip("\r\n")
        if "\n" in pattern or not pattern:
            raise ToolError("A pattern matches within one line. Search for one of the lines, with `context`.")
        # As bytes, `.*` also gets past an accent in a file that is not UTF-8.
        bytewise = pattern.isascii() and not _ABOUT_UNICODE.search(pattern)
        if not self.literal:  # read_file shows neither a carriage return nor a byte order mark
            pattern = "(*ANYCRLF)" + re.sub(r"^\^", f"^(?:{BOM})?", pattern)
        options = ["-F" if self.literal else "-P", f"-C{self.context}", *["-i"] * self.ignore_case, "-e", pattern]
        return await scope.grep(options, bytewise=bytewise)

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
        lines = [prefix + line for line in outline(files, min(MAX_RESULTS, self._room // 100))]
        folded = [f"[{count(len(files), 'file')} in all. Give a folder as `path` to see into it.]"]
        return lines + folded if len(lines) < len(files) else lines

    def _matches(self, prefix: str, printed: bytes) -> list[str]:
        found: defaultdict[str, list[_FoundLine]] = defaultdict(list)
        for name, number, column, text in _FOUND.findall(printed):
            found[os.fsdecode(name)].append(_FoundLine(int(number), int(column or 0), text))
        shown: list[str] = []
        left = {name: sum(bool(line.column) for line in found[name]) for name in sorted(found)}
        room, results = self._room - min(self._room // 4, 3000), 0  # the rest is for saying where more can be found
        for name, line, text in self._written(prefix, found):
            if (line.column and results == MAX_RESULTS) or (room := room - len(text) - 1) < 0:
                return [*shown, _cut_short(prefix, name, line, left)]
            shown.append(text)
            left[name] -= bool(line.column)
            results += bool(line.column)
        return shown

    def _written(self, prefix: str, found: dict[str, list[_FoundLine]]) -> Iterator[tuple[str, _FoundLine, str]]:
        """As grep writes them: a colon marks a match, a dash its context, and two dashes a gap."""
        last = None
        for name in sorted(found):
            texts = decode(b"".join(line.text + b"\n" for line in found[name])).text.split("\n")
            for line, text in zip(found[name], texts, strict=False):
                gap = "--\n" if self.context and last and last != (name, line.number - 1) else ""
                mark, last = ":" if line.column else "-", (name, line.number)
                yield name, line, f"{gap}{prefix}{name}{mark}{line.number}{mark}{_around(text, line)}"


def _cut_short(prefix: str, name: str, line: _FoundLine, left: dict[str, int]) -> str:
    where = ", ".join(prefix + each for each in outline([each for each in left if left[each]], 20)[:40])
    more = f" {sum(left.values()):,} more, in {where}. Narrow the search with `path` or `glob`." if where else ""
    return f"[Cut short before line {line.number} of {prefix}{name}.{more}]"


def _around(text: str, line: _FoundLine) -> str:
    """The part of a long line that has the match. git counts its column in bytes."""
    column = len(line.text[: line.column].decode(errors="replace"))
    start = max(min(column - _MAX_LINE // 3, len(text) - _MAX_LINE), 0)
    return f"{'…' * (start > 0)}{text[start : start + _MAX_LINE]}{'…' * (len(text) > start + _MAX_LINE)}"


def _pathspecs(glob: str) -> list[str]:
    """A glob without a slash matches at any depth, and one that names a folder matches all in it."""
    magic = "glob,exclude" if glob.startswith("!") else "glob"
    globs = filter(None, alternatives(glob.removeprefix("!")))
    anchored = [each.rstrip("/") if "/" in each else f"**/{each}" for each in globs]
    spelt = dict.fromkeys(spelling for each in anchored for spelling in (each, *_forms(each)))
    return [f":({magic}){each}{below}" for each in spelt for below in ("", "/**")]


def _forms(glob: str) -> tuple[str, ...]:
    """An accent has two, and brackets may be part of a name, as in `app/[id]`."""
    return unicodedata.normalize("NFC", glob), unicodedata.normalize("NFD", glob), glob.replace("[", r"\[")

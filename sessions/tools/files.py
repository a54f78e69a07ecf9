"""Writing and editing the task's files.

The model writes plain text with "\\n". A file keeps its encoding, its byte order mark and its line ends.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sessions.decoding import BOM, Decoded, decode, plain
from sessions.masking import HIDDEN
from sessions.text import count, well_formed
from sessions.tools.compare import nearest, unified_hunks
from sessions.tools.file_tool import MAX_LOADED_BYTES, FileTool, sight_of
from sessions.tools.opening import read_start, replace_file
from sessions.tools.paths import explained, writable
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Outcome, ToolError

_Span = tuple[int, int]


class _Change(FileTool):
    effect = "write"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        with explained(job, self.path):
            return await asyncio.to_thread(self._change, job, writable(job, self.path))

    def _change(self, job: RoundContext, path: Path) -> Outcome:
        raise NotImplementedError

    def _load(self, path: Path) -> bytes:
        if len(data := read_start(path, MAX_LOADED_BYTES + 1)) > MAX_LOADED_BYTES:
            raise ToolError(f"{self.path} is over {MAX_LOADED_BYTES // 10**6} MB. Change it with a command.")
        return data

    def _is_as_read(self, path: Path, data: bytes) -> bool | None:
        """None if the model has never read it."""
        now = sight_of(path, data)
        return self._seen[now.path] == now.digest if now.path in self._seen else None

    def _encoded(self, text: str, encoding: str) -> bytes:
        try:
            return text.encode(encoding)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{self.path} is in {encoding}, which has no {text[error.start]!r}. Write it as an escape or another "
                f"character, or first convert the file with shell's `iconv -f {encoding} -t utf-8`."
            ) from None

    def _diff(self, job: RoundContext, path: Path, before: str | None, after: str) -> str | None:
        root = job.worktree.resolve()
        name = path.relative_to(root) if path.is_relative_to(root) else self.path
        if not (hunks := unified_hunks(plain(before or ""), plain(after))):
            return None
        return well_formed(f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n{hunks}")


class WriteFile(_Change):
    """Create a file, or replace all of it."""

    name = "write_file"

    content: str

    def label(self) -> str:
        return f"write {self.path}"

    def _change(self, job: RoundContext, path: Path) -> Outcome:
        before, after = None, well_formed(self.content)
        if path.exists():
            if self._is_as_read(path, data := self._load(path)) is False:
                raise ToolError(
                    f"{self.path} has changed since you read it, and this would erase that change. Read it again, "
                    "then write it; or use edit_file."
                )
            before = decode(data, as_declared=not after.isascii())
            after = self._in_the_manner_of(before, after, job)
        replace_file(path, data := self._encoded(after, before.encoding if before else "utf-8"))
        seen = sight_of(path, data)
        return Outcome(
            f"{'Replaced' if before else 'Created'} {self.path} ({count(len(after.splitlines()), 'line')}).",
            diff=self._diff(job, path, before.exact if before else None, after),
            seen=seen if seen.path in self._seen else None,
        )

    def _in_the_manner_of(self, before: Decoded, after: str, job: RoundContext) -> str:
        if HIDDEN in after and job.mask.hide(before.exact) != before.exact:
            raise ToolError(f"{self.path} has a key that you see as {HIDDEN}. Change its other lines with edit_file.")
        if "\r" not in after:
            after = after.replace("\n", before.line_end)
        return BOM + after.removeprefix(BOM) if before.exact.startswith(BOM) else after


class EditFile(_Change):
    """Replace `old` with `new`. `old` must match exactly, without line numbers, and only once unless `all` is set."""

    name = "edit_file"

    old: str
    new: str
    all: bool = False

    def label(self) -> str:
        return f"edit {self.path}"

    def _change(self, job: RoundContext, path: Path) -> Outcome:
        if not self.old.removeprefix(BOM):
            raise ToolError("`old` is empty. Give the text to replace, or use write_file for a whole file.")
        if self.old == self.new:
            raise ToolError("`old` and `new` are the same. Put the changed text in `new`.")
        before = decode(data := self._load(path), as_declared=not self.new.isascii())
        spans = self._spans(before)
        edited, after = self._spliced(data, before, spans)
        replace_file(path, edited)
        return Outcome(
            f"Edited {self.path} in {count(len(spans), 'place')} ({_places(before, spans)}).",
            diff=self._diff(job, path, before.exact, after),
            seen=sight_of(path, edited) if self._is_as_read(path, data) else None,
        )

    def _spans(self, file: Decoded) -> list[_Span]:
        text, wanted = file.exact, _lines(self.old)
        old = re.compile((r"\r" if file.line_end == "\r" else r"\r?\n").join(map(re.escape, wanted)))
        spans = [match.span() for match in old.finditer(text)]
        if len(spans) == 1 and not self.all:  # in repeated lines, a second match may overlap the first
            overlap = old.search(text, spans[0][0] + (2 if text.startswith("\r\n", spans[0][0]) else 1))
            spans += [overlap.span()] if overlap else []
        if not spans:
            raise ToolError(f"`old` is not in {self.path}. {nearest(plain(self.old), file.text)}")
        if len(spans) > 1 and not self.all:
            raise ToolError(
                f"`old` is in {self.path} {len(spans)} times ({_places(file, spans)}). "
                "Add nearby lines to make it unique, or set `all`."
            )
        return spans

    def _spliced(self, data: bytes, file: Decoded, spans: Sequence[_Span]) -> tuple[bytes, str]:
        """The other bytes are copied, since an encoding may have two ways to write one character."""
        new, pieces, texts = _lines(self.new), [], []
        offset = position = 0
        for (start, end), line_end in zip(spans, _line_ends(file, spans), strict=True):
            gap, replacement = file.size_of(position, start), line_end.join(new)
            pieces += [data[offset : offset + gap], self._encoded(replacement, file.encoding)]
            texts += [file.exact[position:start], replacement]
            offset, position = offset + gap + file.size_of(start, end), end
        edited, after = b"".join([*pieces, data[offset:]]), "".join([*texts, file.exact[position:]])
        if edited.decode(file.encoding, file.errors) != after:
            raise ToolError(f"{self.path} would not read back right in {file.encoding}. Change it with a command.")
        return edited, after


def _line_ends(file: Decoded, spans: Sequence[_Span]) -> Iterator[str]:
    """For each place, that of its own line, since a file may mix them."""
    usual, following = file.line_end, file.exact.find("\n")
    for start, _ in spans:
        if 0 <= following < start:
            following = file.exact.find("\n", start)
        yield usual if following < 0 else "\r\n" if file.exact.endswith("\r", 0, following) else "\n"


def _places(file: Decoded, spans: Sequence[_Span]) -> str:
    end = file.line_end[-1]
    numbers = [str(file.exact.count(end, 0, start) + 1) for start, _ in spans[:10]]
    return f"{'lines' if spans[1:] else 'line'} {', '.join(numbers)}{' and more' if spans[10:] else ''}"


def _lines(text: str) -> list[str]:
    return well_formed(text).removeprefix(BOM).replace("\r\n", "\n").split("\n")

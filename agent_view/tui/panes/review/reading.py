"""How far the user has got with a diff: which files are viewed or folded, and how much of each is shown."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent_view.tui.panes.review.context import WHOLE_FILE, widened
from agent_view.views.diffs.anchors import covered, renumbered
from agent_view.views.diffs.notes import Comment, Notes
from agent_view.views.diffs.patch import FileDiff, Line
from sessions.task import ReviewFinding

_AROUND_A_COMMENT = 3  # lines


class Reading:
    def __init__(self) -> None:
        self.files: Sequence[FileDiff] = ()  # as git gave them
        self.notes = Notes()
        self.findings: Sequence[ReviewFinding] = ()
        self.old_lines: dict[str, list[Line]] = {}  # by blob, of the files that have needed them
        self._peeking: str | None = None  # a fingerprint
        self._folded: dict[str, bool | None] = {}  # by fingerprint, where the user has chosen
        self._context: dict[str, set[int]] = {}  # by path and blob: the old numbers of the lines asked for
        self._widened: dict[str, FileDiff] = {}

    def take(self, files: Sequence[FileDiff]) -> None:
        self.files, self._widened = files, {}
        for file in files:
            if file.old_blob in self.old_lines and (astray := strays(file, self.notes.comments)):
                self._uncover(file, astray)

    def arranged(self) -> list[FileDiff]:
        """The files as they are to be shown."""
        return [
            replace(self._wide(file), viewed=self.viewed(file), folded=self._is_folded(file)) for file in self.files
        ]

    def viewed(self, file: FileDiff) -> bool:
        return self.notes.viewed.get(file.change.path) == file.fingerprint

    def next_unviewed(self, index: int) -> int:
        """The file itself, if all are viewed."""
        order = (*range(index + 1, len(self.files)), *range(index))
        return next((at for at in order if not self.viewed(self.files[at])), index)

    def fold(self, file: FileDiff, folded: bool | None) -> None:
        """With None, it is folded only if it is viewed or generated."""
        self._folded[file.fingerprint] = folded
        if self._peeking == file.fingerprint:
            self._peeking = None

    def peek(self, file: FileDiff | None) -> bool:
        """Have a file open for as long as a search is in it. Returns whether that opens or folds any."""
        before = self._peeking
        self._peeking = file.fingerprint if file and (file.folded or file.fingerprint == before) else None
        return self._peeking != before

    def stop_peeking(self) -> None:
        """The file stays open, since the user has stopped there."""
        if self._peeking:
            self._folded[self._peeking], self._peeking = False, None

    def widen(self, file: FileDiff, numbers: Iterable[int]) -> bool:
        """Show the lines that have these old numbers. Returns whether any was hidden."""
        length = len(self.old_lines.get(file.old_blob, ()))
        shown = {line.old for hunk in file.hunks for line in hunk.lines if line.old}
        wanted = shown.union(numbers, (0, length + 1))
        wanted |= {n + 1 for n in wanted if n + 2 in wanted}  # a gap of one line would save no room
        hidden = {n for n in wanted if 0 < n <= length} - shown
        self._context.setdefault(_key(file), set()).update(hidden)
        self._widened.pop(_key(file), None)
        return bool(hidden)

    def narrow(self, file: FileDiff) -> None:
        self._context.pop(_key(file), None)
        self.take(self.files)

    def comments(self) -> list[Comment]:
        """With the numbers that their lines have now."""
        files = {file.change.path: file for file in self.files}
        return [
            renumbered(comment, covered(comment, self._wide(files[comment.path]))) if comment.path in files else comment
            for comment in self.notes.comments
        ]

    def _is_folded(self, file: FileDiff) -> bool:
        if file.fingerprint == self._peeking:
            return False
        if (chosen := self._folded.get(file.fingerprint)) is not None:
            return chosen
        remarked = {comment.path for comment in self.notes.comments} | {finding.path for finding in self.findings}
        return self.viewed(file) or (bool(file.generated) and file.change.path not in remarked)

    def _wide(self, file: FileDiff) -> FileDiff:
        if _key(file) not in self._widened and (shown := self._context.get(_key(file))):
            self._widened[_key(file)] = widened(file, self.old_lines[file.old_blob], shown)
        return self._widened.get(_key(file), file)

    def _uncover(self, file: FileDiff, comments: Sequence[Comment]) -> None:
        whole = widened(file, self.old_lines[file.old_blob], range(WHOLE_FILE))
        numbers = [line.old for comment in comments for line in covered(comment, whole) if line.old]
        self.widen(file, (n + step for n in numbers for step in range(-_AROUND_A_COMMENT, _AROUND_A_COMMENT + 1)))


def strays(file: FileDiff, comments: Sequence[Comment]) -> list[Comment]:
    """Those that may be on lines outside the file's hunks."""
    ours = [comment for comment in comments if comment.path == file.change.path and comment.number and file.old_blob]
    placed = ((comment, covered(comment, file)) for comment in ours if not comment.removed)
    return [it for it, lines in placed if len(lines) <= it.above or lines[-1].number != it.number]


def _key(file: FileDiff) -> str:
    return f"{file.old_blob} {file.change.path}"

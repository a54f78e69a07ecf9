"""Which rows a diff has, and in what order."""

from collections.abc import Iterator, Sequence

from agent_view.tui.panes.review import rows
from agent_view.tui.panes.review.rows import Row
from agent_view.views.diffs.anchors import covered, renumbered
from agent_view.views.diffs.notes import Comment
from agent_view.views.diffs.patch import FileDiff, Line
from sessions.task import ReviewFinding


def lay_out(
    files: Sequence[FileDiff], comments: Sequence[Comment], findings: Sequence[ReviewFinding], *, split: bool
) -> list[Row]:
    """Findings and comments on files that are not in the diff go to its top."""
    laid: list[Row] = []
    for file in files:
        if laid and not (file.folded and laid[-1].file.folded):
            laid.append(Row(laid[-1].file))
        ours = [comment for comment in comments if comment.path == file.change.path]
        found = [finding for finding in findings if finding.path == file.change.path]
        laid += [rows.FileRow(file, len(ours) + len(found))] if file.folded else _file_rows(file, ours, found, split)
    if files:
        paths = {file.change.path for file in files}
        laid[1:1] = [rows.CommentRow(files[0], it, it.numbers) for it in comments if it.path not in paths]
        laid[1:1] = [rows.FindingRow(files[0], it, adrift=True) for it in findings if it.path not in paths]
    return laid


def stops(laid: Sequence[Row]) -> Iterator[int]:
    """Where files, hunks and findings start. A hunk that has joined the one above it is still a stop."""
    for index, row in enumerate(laid):
        if lines := row.lines:
            if lines[0].opens and laid[index - 1].line:
                yield index
        elif isinstance(row, rows.FileRow | rows.RemarkRow | rows.FindingRow):
            yield index


def likest(was: Row, laid: Sequence[Row]) -> int:
    """The place, among one file's rows, of the one that stands for a row of an earlier layout."""
    if isinstance(was, rows.GapRow):  # what is left of the gap, or else its first line
        left = [at for at, row in enumerate(laid) if isinstance(row, rows.GapRow) and row.numbers[0] in was.numbers]
        shown = [at for at, row in enumerate(laid) for line in row.lines if (line.old or 0) in was.numbers]
        return next(iter(left + shown), 0)
    if not (old := was.line):
        return next((at for at, row in enumerate(laid) if type(row) is type(was) and not row.line), 0)
    near = (
        (line.text != old.text, abs(line.number - old.number), line.sign != old.sign, type(row) is not type(was), at)
        for at, row in enumerate(laid)
        for line in row.lines or filter(None, [row.line])
    )
    return min(near, default=(0,))[-1]


def _file_rows(
    file: FileDiff, comments: Sequence[Comment], findings: Sequence[ReviewFinding], split: bool
) -> Iterator[Row]:
    under: dict[Line | None, list[Row]] = {}  # each line, and the file's name
    in_range: set[Line] = set()
    for finding in findings:
        line = next((line for hunk in file.hunks for line in hunk.lines if line.new and line.new == finding.line), None)
        under.setdefault(line, []).append(rows.FindingRow(file, finding, line, bool(finding.line and not line)))
    for comment in comments:
        lines = covered(comment, file)
        line = lines[-1] if lines else None
        under.setdefault(line, []).append(rows.CommentRow(file, comment, renumbered(comment, lines).numbers, line))
        in_range.update(_with_removed(comment, lines, file) if lines and len(comment.quote) > 1 else ())
    yield rows.FileRow(file)
    yield from under.pop(None, ())
    if file.note:
        yield rows.RemarkRow(file, file.note)
    for row in _code_rows(file, split and file.change.status not in ("added", "deleted")):  # which have only one side
        yield row
        for line in row.lines if under else ():
            row.in_range |= line in in_range
            yield from under.pop(line, ())


def _with_removed(comment: Comment, lines: Sequence[Line], file: FileDiff) -> list[Line]:
    every = [line for hunk in file.hunks for line in hunk.lines]
    last, reach = every.index(lines[-1]), len(comment.quote) - 1
    return [*lines, *(line for line in every[max(last - reach, 0) : last] if line.sign + line.text in comment.quote)]


def _code_rows(file: FileDiff, split: bool) -> Iterator[Row]:
    last = 0  # of the old file's lines
    for hunk in file.hunks:
        if gap := range(last + 1, hunk.lines[0].old or 0):
            yield rows.GapRow(file, hunk.heading, gap)
        if split:
            yield from (rows.SplitRow(file, old, new) for old, new in hunk.pairs)
        else:
            yield from (rows.UnifiedRow(file, line) for line in hunk.lines)
        last = next((line.old for line in reversed(hunk.lines) if line.old), last)
    if gap := range(last + 1, file.old_length + 1):
        yield rows.GapRow(file, "", gap)

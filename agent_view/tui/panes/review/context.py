"""The unchanged lines around a file's hunks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from agent_view.tui.panes.review.rows import GapRow, Row
from agent_view.views.diffs.patch import FileDiff, Hunk, Line, colour, paired
from agent_view.views.diffs.syntax import lexer_for

WHOLE_FILE = 10**9  # lines of context
_STEP = 10  # lines, each way


def old_side(whole: FileDiff) -> list[Line]:
    """Of a diff that has the whole file. It holds for as long as the base does, whatever the agent does next."""
    return [line for hunk in whole.hunks for line in hunk.lines if line.old]


def next_to(row: Row) -> list[int]:
    """The old numbers of the lines that come next: at the ends of a gap, around a hunk, or else around every hunk."""
    hunks = [hunk for hunk in row.file.hunks if row.line in hunk.lines] or row.file.hunks
    spans = [[line.old for line in hunk.lines if line.old] for hunk in hunks]
    around = [n for span in spans if span for n in range(span[0] - _STEP, span[-1] + _STEP + 1)]
    return [number for number in around if number in row.numbers] if isinstance(row, GapRow) else around


def widened(file: FileDiff, old_lines: Sequence[Line], shown: Collection[int]) -> FileDiff:
    """With the unchanged lines whose old numbers are in `shown`. Hunks that meet become one."""
    headings = {hunk.lines[0]: hunk.heading for hunk in file.hunks}
    runs = groupby(_every_line(file, old_lines, shown), key=bool)
    hunks = []
    for lines in (list(filter(None, run)) for visible, run in runs if visible):
        # Git's heading is the last one above its own hunk, so it may now be among the lines, or below their start.
        heading = next((headings[line] for line in lines if line in headings), "")
        passed = any(line.text.strip().startswith(heading) for line in lines)
        hunks.append(Hunk("" if passed else heading, lines, paired(lines)))
        colour(lines, lexer_for(file.change.path))
    return replace(file, hunks=hunks, old_length=len(old_lines))


def _every_line(file: FileDiff, old_lines: Sequence[Line], shown: Collection[int]) -> Iterator[Line | None]:
    """None stands for a line that stays hidden."""
    old = new = 0  # the last numbers so far

    def unchanged(until: int) -> Iterator[Line | None]:
        for number, line in enumerate(old_lines[old:until], old + 1):
            yield replace(line, sign=" ", new=number + new - old, rivals=(), opens=False) if number in shown else None

    for hunk in file.hunks:
        yield from unchanged((hunk.lines[0].old or 1) - 1)
        yield from hunk.lines
        old, new = max(line.old or 0 for line in hunk.lines), max(line.new or 0 for line in hunk.lines)
    yield from unchanged(len(old_lines))

"""Making a comment on some lines, and finding those lines again after the file has changed."""

from collections.abc import Sequence

from msgspec.structs import replace

from agent_view.tui.panes.review.notes import Comment
from agent_view.tui.panes.review.patch import FileDiff, Line


def comment_on(path: str, lines: Sequence[Line]) -> Comment:
    """An empty one. It hangs from the last line that is in the new file, if any is."""
    if not lines:
        return Comment(path, "")
    first, *_, last = ([line for line in lines if line.new] or list(lines)) * 2
    quote = tuple(line.sign + line.text for line in lines)
    return Comment(path, "", last.number, last.sign == "-", last.text, last.number - first.number, quote)


def covered(comment: Comment, file: FileDiff) -> list[Line]:
    """The lines that it is about: of those that still read as they did, the nearest."""
    side = [line for hunk in file.hunks for line in hunk.lines if (line.old if comment.removed else line.new)]
    quoted = {text[1:] for text in comment.quote}
    candidates = (
        [line for line in side[max(place - comment.above, 0) : place] if _fits(comment, line, last)] + [last]
        for place, last in enumerate(side if comment.number else ())
        if last.text == comment.code and (last.sign == "-") == comment.removed
    )

    def distance(lines: list[Line]) -> tuple[int, bool, bool, int]:
        last, apart = lines[-1], abs(lines[-1].number - comment.number)
        return len(quoted - {line.text for line in lines}), apart > 0, last.sign + last.text not in comment.quote, apart

    return min(candidates, key=distance, default=[])


def renumbered(comment: Comment, lines: Sequence[Line]) -> Comment:
    return replace(comment, number=lines[-1].number) if lines else comment


def _fits(comment: Comment, line: Line, last: Line) -> bool:
    return last.number - ((line.old if comment.removed else line.new) or 0) <= comment.above

"""Making a comment on some lines, and finding those lines again after the file has changed."""

from collections.abc import Sequence

from msgspec.structs import replace

from agent_view.views.diffs.notes import Comment
from agent_view.views.diffs.patch import FileDiff, Line

_NEAR = 3  # lines, each way


def comment_on(file: FileDiff, lines: Sequence[Line]) -> Comment:
    """An empty one. It hangs from the last line that is in the new file, if any is."""
    if not lines:
        return Comment(file.change.path, "")
    kept = [line for line in lines if line.new] or lines
    last, above = kept[-1], kept[-1].number - kept[0].number
    side = _side(file, removed=last.sign == "-")
    quote, near = tuple(line.sign + line.text for line in lines), _near(side, side.index(last))
    return Comment(file.change.path, "", last.number, last.sign == "-", last.text, above, quote, near)


def covered(comment: Comment, file: FileDiff) -> list[Line]:
    """The lines that it is about. One that has moved must have kept half of its neighbours, or it only looks alike."""
    side = _side(file, removed=comment.removed) if comment.number else []
    quoted, near = {text[1:] for text in comment.quote}, set(comment.near)
    candidates = []
    for place, last in enumerate(side):
        if last.text != comment.code or (last.sign == "-") != comment.removed:
            continue
        lost, apart = len(near.difference(_near(side, place))), abs(last.number - comment.number)
        if not apart or 2 * lost <= len(near):
            lines = [line for line in side[max(place - comment.above, 0) : place + 1] if _fits(comment, line, last)]
            unquoted, resigned = quoted - {line.text for line in lines}, last.sign + last.text not in comment.quote
            candidates.append(((len(unquoted), lost, apart > 0, resigned, apart), lines))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else []


def renumbered(comment: Comment, lines: Sequence[Line]) -> Comment:
    return replace(comment, number=lines[-1].number) if lines else comment


def _side(file: FileDiff, *, removed: bool) -> list[Line]:
    return [line for hunk in file.hunks for line in hunk.lines if (line.old if removed else line.new)]


def _near(side: Sequence[Line], place: int) -> tuple[str, ...]:
    around = (*side[max(place - _NEAR, 0) : place], *side[place + 1 : place + _NEAR + 1])
    return tuple(text for line in around if (text := line.text.strip()))


def _fits(comment: Comment, line: Line, last: Line) -> bool:
    return last.number - ((line.old if comment.removed else line.new) or 0) <= comment.above

"""A file's changed lines, a chunk at a time, with the comments and findings that hang from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from textual.content import Content

from agent_view.page.nodes import Child, Node, h
from agent_view.page.screens.controls import deed, lazy, part
from agent_view.views.diffs.anchors import covered
from agent_view.views.diffs.notes import Comment
from agent_view.views.diffs.patch import FileDiff, Line
from sessions.task import ReviewFinding, Task

FIRST_CHUNK, CHUNK = 40, 120  # lines; the first fills a screen
_KINDS = {"+": "added", "-": "removed", " ": ""}


def chunk(
    task: Task, file: FileDiff, start: int, comments: Sequence[Comment], findings: Sequence[ReviewFinding]
) -> Iterator[Child]:
    about = {"task": task.id, "path": file.change.path, "fingerprint": file.fingerprint}
    lines, remarks = file.lines, _remarks(task, file, comments, findings)
    end = start + (CHUNK if start else FIRST_CHUNK)
    headings = {hunk.lines[0]: hunk.heading for hunk in file.hunks}
    if not start:
        yield [file.note and h("p.note", file.note), remarks[None]]
    rows = []
    for place, line in enumerate(lines[start:end], start):
        if line in headings and (place or line.number > 1):
            rows.append(h("div.hunk", f"⋯ {headings[line]}", key=f"hunk {place}"))
        rows += [_row(line, place, first=place == start), *remarks.get(line, ())]
    yield h("div.lines", rows, key="lines", data_comments=part("comment", **about))
    if len(lines) > end:
        yield lazy(part("lines", at=end, **about), key="more", lines=min(len(lines) - end, CHUNK))


def comment(task: Task, written: Comment, *, adrift: bool) -> Node:
    heading = f"You, on {written.place}" if adrift else "You"
    remove = deed("Remove", "uncomment", task, "small", comment=written.name)
    return h("div.remark.warning", h("b", heading), h("p", written.text, dir="auto"), remove, key=written.name)


def finding(found: ReviewFinding, *, adrift: bool) -> Node:
    heading = f"Reviewer{', blocking' * found.blocking}{f', on {found.place}' if adrift and found.place else ''}"
    return h(f"div.remark.{'error' if found.blocking else 'secondary'}", h("b", heading), h("p", found.text))


def _remarks(
    task: Task, file: FileDiff, comments: Sequence[Comment], findings: Sequence[ReviewFinding]
) -> dict[Line | None, list[Node]]:
    """By their lines. Under None are those whose lines the diff does not show."""
    remarks: dict[Line | None, list[Node]] = defaultdict(list)
    for found in (each for each in findings if each.path == file.change.path):
        line = next((line for line in file.lines if line.new == found.line), None)
        remarks[line].append(finding(found, adrift=not line))
    for written in (each for each in comments if each.path == file.change.path):
        line = next(reversed(covered(written, file)), None)
        remarks[line].append(comment(task, written, adrift=not line))
    return remarks


def _row(line: Line, place: int, *, first: bool) -> Node:
    """Only the first is a stop for the Tab key. The arrows go on from there."""
    code = Content(line.text, list(line.passage.spans[line.place]) if line.passage else [])
    for start, end in line.reworded():
        code = code.stylize("reworded", start, end)
    margin = code[: len(line.text) - len(line.text.lstrip(" "))]
    ending = h("span.muted", " (no newline)") if line.unterminated else None
    return h(
        f"div.line.{_KINDS[line.sign]}",
        h("span.number", f"{line.number} {line.sign}"),
        h("code", margin and h("span.indent", margin), h("span.statement", code[len(margin) :], ending)),
        key=str(place),
        role="button",
        tabindex="0" if first else "-1",
        data_line=str(place),
    )

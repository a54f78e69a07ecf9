"""What a pull request has to tell the agent: failed checks, and what collaborators wrote."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from sessions.supervisor.github.gh import Gh, GhError
from sessions.supervisor.github.markdown import visible
from sessions.supervisor.github.pull_view import Account, ApiPlace, PullView, Remark, RemoteCheck
from sessions.text import as_displayed, head_and_tail, one_line, printable

_MOST_LOGS, _LOG_CHARACTERS = 3, 8000
_COMMENT_CHARACTERS, _ROUND_CHARACTERS = 10_000, 40_000  # comments past that wait for the next round
_HUNK_LINES = 6
_COLOURS = "--allow-escape-sequences"
_JOB = re.compile(r"/actions/runs/\d+/jobs?/(\d+)")
_BEFORE_TEXT = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
_VERDICTS = {"APPROVED": "approved, and wrote", "CHANGES_REQUESTED": "asked for changes"}


class LineComment(Struct, frozen=True):
    id: int | str = ""
    user: Account | None = None
    author_association: str = ""
    body: str = ""
    path: str = ""
    line: int | None = None  # None once the lines have changed
    start_line: int | None = None
    original_line: int | None = None
    diff_hunk: str | None = None


@dataclass(frozen=True)
class Point:
    marks: tuple[str, ...]  # by any of which it is known to have been dealt with
    author: str
    heading: str
    text: str
    trusted: bool = True


def new_comments(view: PullView, on_lines: list[LineComment], heard: Collection[str]) -> list[Point]:
    """Strangers' too, with no text."""
    every = [*_remarks(view), *(_on_lines(view, each) for each in on_lines)]
    strange = [" ".join(point.text.split()) for point in every if not point.trusted]
    points, room = [], _ROUND_CHARACTERS
    for point in (point for point in every if point.text and point.marks[0] not in heard):
        text = head_and_tail(_own_words(point.text, strange), _COMMENT_CHARACTERS) if point.trusted else ""
        if (room := room - len(text and point.heading + text)) < 0:
            break
        points.append(Point(point.marks, point.author, point.heading, text, point.trusted))
    return points


async def new_failures(gh: Gh, url: str, view: PullView, heard: Collection[str]) -> list[Point]:
    """A check is told once for a commit, however often it is run again."""
    points: list[Point] = []
    for check in (check for check in view.checks if check.broken):
        run = f"run {check.title} {check.url} {check.completed_at or check.started_at}"
        marks = (f"check {check.title} {view.head_ref_oid}", run)
        if not any(mark in heard or any(mark in point.marks for point in points) for mark in marks):
            wanted = sum(bool(point.text) for point in points) < _MOST_LOGS
            log = await _log(gh, ApiPlace.of(url), check) if wanted else ""
            where = "The end of its log:" if log else one_line(check.url)
            points.append(Point(marks, "", f"The check {one_line(check.title)} failed. {where}".strip(), log))
    return points


def _remarks(view: PullView) -> Iterator[Point]:
    for remark in (*(view.reviews or ()), *(view.comments or ())):
        trusted = view.trusts(remark.author, remark.author_association)
        if not (trusted and (remark.is_minimized or remark.state in ("PENDING", "DISMISSED"))):
            heading = f"{one_line(remark.login)} {_VERDICTS.get(remark.state, 'wrote')}:"
            yield Point(
                (f"comment {remark.id or _digest(remark)}",), remark.login, heading, visible(remark.body), trusted
            )


def _on_lines(view: PullView, comment: LineComment) -> Point:
    login = comment.user.login if comment.user else ""
    lines = "-".join(str(line) for line in (comment.start_line, comment.line or comment.original_line) if line)
    place = one_line(":".join(filter(None, (comment.path, lines))), 500)
    outdated = ", which has changed since" * bool(comment.original_line and not comment.line)
    hunk = [line for line in printable(comment.diff_hunk or "").splitlines() if not line.startswith("@@")][
        -_HUNK_LINES:
    ]
    heading = "\n".join((f"{one_line(login)} wrote on {place}{outdated}:", *(f"    {line[:300]}" for line in hunk)))
    trusted = view.trusts(comment.user, comment.author_association)
    return Point((f"line comment {comment.id or _digest(comment)}",), login, heading, visible(comment.body), trusted)


def _digest(comment: Remark | LineComment) -> str:
    return hashlib.sha256(msgspec.json.encode(comment)).hexdigest()[:16]


def _own_words(text: str, strange: list[str]) -> str:
    """GitHub's "Quote reply" copies a stranger's text into a collaborator's comment."""

    def is_copied(line: str) -> bool:
        words = " ".join(line.lstrip("> ").split())
        return line.lstrip().startswith(">") and any(words in other for other in strange)

    return "\n".join(line for line in text.splitlines() if not is_copied(line)).strip()


async def line_comments(gh: Gh, url: str) -> list[LineComment]:
    """An older gh prints one array for each page."""
    place = ApiPlace.of(url)
    try:
        text = (await gh(*place.request(f"pulls/{place.number}/comments?per_page=100"), "--paginate")).strip()
        found: list[LineComment] = []
        while text:
            page, end = json.JSONDecoder().raw_decode(text)
            found, text = found + msgspec.convert(page, list[LineComment]), text[end:].lstrip()
    except (ValueError, msgspec.ValidationError) as error:
        raise GhError("refused", f"Its answer could not be read: {error}") from None
    return found


async def _log(gh: Gh, place: ApiPlace, check: RemoteCheck) -> str:
    """Empty for a check of another service's, or a log that has expired."""
    if not (job := _JOB.search(check.url)):
        return ""
    # Not `gh run view`, which gives nothing until every job of the run has ended.
    request = place.request(f"actions/jobs/{job[1]}/logs")
    for options in ((), (_COLOURS,)):  # an older gh does not know the option that a newer one asks for
        try:
            return _telling_part(await gh(*request, *options))
        except GhError as error:
            if error.trouble != "refused":
                raise
            if _COLOURS not in error.said:
                break
    return ""


def _telling_part(log: str) -> str:
    """It ends at the last error, since what follows is the runner's clearing up."""
    error = log.rfind("##[error]")
    end = log.find("\n", error) if error >= 0 else -1
    text = _BEFORE_TEXT.sub("", (log[:end] if end >= 0 else log)[-20 * _LOG_CHARACTERS :])
    text = printable(as_displayed(text)).strip()
    return text if len(text) <= _LOG_CHARACTERS else "…" + text[-_LOG_CHARACTERS:]

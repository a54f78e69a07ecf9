"""A git patch as files, hunks and numbered lines. Reading is quick; colours are worked out later, as lines show."""

import re
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Literal

from pygments.lexer import Lexer

from agent_view.tui.panes.review.syntax import Passage, lexer_for, passages
from sessions.reports import FileChange, Patch
from sessions.text import count, spelled_out

_LONGEST_LINE = 4000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")
_RIVALS = 3  # how far up and down a changed line looks for its other version


@dataclass(slots=True, eq=False)
class Line:
    sign: Literal["+", "-", " "]
    text: str
    old: int | None
    new: int | None
    passage: Passage | None = None  # the lines around it, which give it its colours
    place: int = 0  # in that passage
    rivals: "list[Line] | tuple[()]" = ()  # the lines that it may be a rewording of
    unterminated: bool = False

    @property
    def number(self) -> int:
        return self.new or self.old or 0


@dataclass(slots=True)
class Hunk:
    heading: str  # the function or class that it is in, as git guesses
    lines: list[Line] = field(default_factory=list)
    pairs: list[tuple[Line | None, Line | None]] = field(default_factory=list)  # the same lines, side by side


@dataclass(slots=True, eq=False)
class FileDiff:
    change: FileChange
    hunks: list[Hunk]
    note: str  # what the lines cannot say


def read_patch(patch: Patch) -> list[FileDiff]:
    # A file that became a link has two sections under the same first line.
    found = re.split(r"^diff --git ", patch.text, flags=re.MULTILINE)[1:]
    sections = ("".join(group) for _, group in groupby(found, key=lambda section: section.partition("\n")[0]))
    too_large = set(patch.too_large)
    return [
        FileDiff(change, [], f"Too large to show here: {count(change.added + change.removed, 'changed line')}.")
        if change.path in too_large
        else _read_file(change, next(sections, ""))
        for change in patch.files
    ]


def _read_file(change: FileChange, section: str) -> FileDiff:
    bodies = re.split(r"^(?=@@ -)", section, flags=re.MULTILINE)[1:]
    # Windows line ends are noise unless only some lines have them.
    code = re.findall(r"^[-+ ].*\n(?!\\)", "".join(bodies), flags=re.MULTILINE) if "\r" in section else []
    ending = "\r" if all(line.endswith("\r\n") for line in code) else ""
    lexer = lexer_for(change.path) if bodies else None
    hunks = [_read_hunk(body, ending, lexer) for body in bodies]
    return FileDiff(change, hunks, _note(change, section, has_lines=bool(hunks)))


def _note(change: FileChange, section: str, *, has_lines: bool) -> str:
    if modes := re.search(r"^old mode (\d+)\nnew mode (\d+)", section, flags=re.MULTILINE):
        return f"Mode {modes[1]} → {modes[2]}."
    if change.binary:
        return f"A binary file, {change.status}."
    if re.search(r"^(new file mode|index \S+) 120000$", section, flags=re.MULTILINE):
        return "A symbolic link."
    if has_lines:
        return ""
    return "Renamed, with the same contents." if change.status == "renamed" else "An empty file."


def _read_hunk(body: str, ending: str, lexer: Lexer | None) -> Hunk:
    first, *rest = body.split("\n")
    start = _HUNK.match(first)
    assert start
    hunk, old, new = Hunk(spelled_out(start[3].strip()).expandtabs(4)), int(start[1]), int(start[2])
    for raw in rest:
        text = _displayed(raw[1:].removesuffix(ending))
        match raw[:1]:
            case "+":
                hunk.lines.append(Line("+", text, None, new))
                new += 1
            case "-":
                hunk.lines.append(Line("-", text, old, None))
                old += 1
            case " ":
                hunk.lines.append(Line(" ", text, old, new))
                old, new = old + 1, new + 1
            case "\\":
                hunk.lines[-1].unterminated = True
            case _:
                break
    _pair_up(hunk)
    if lexer:
        for side in "-+":
            _give_passages([line for line in hunk.lines if line.sign in (side, " ")], lexer)
    return hunk


def _displayed(text: str) -> str:
    rest = f" … {count(len(text) - _LONGEST_LINE, 'more character')}" if len(text) > _LONGEST_LINE else ""
    return spelled_out(text[:_LONGEST_LINE]).expandtabs(4) + rest


def _pair_up(hunk: Hunk) -> None:
    for unchanged, group in groupby(hunk.lines, key=lambda line: line.sign == " "):
        run = list(group)
        if unchanged:
            hunk.pairs += zip(run, run, strict=True)
            continue
        removed, added = [line for line in run if line.sign == "-"], [line for line in run if line.sign == "+"]
        hunk.pairs += zip_longest(removed, added)
        reach = 0 if len(removed) == len(added) else _RIVALS
        for ours, theirs in ((removed, added), (added, removed)):
            for index, line in enumerate(ours[: len(theirs) + reach]):
                line.rivals = theirs[max(index - reach, 0) : index + reach + 1]


def _give_passages(side: list[Line], lexer: Lexer) -> None:
    for line, (passage, place) in zip(side, passages([line.text for line in side], lexer), strict=True):
        line.passage, line.place = passage, place

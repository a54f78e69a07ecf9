"""A git patch as files, hunks and numbered lines. Reading is quick; colours are worked out later, as lines show."""

import re
import sys
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, zip_longest
from typing import Literal

from pygments.lexer import Lexer
from rich.cells import cell_len

from agent_view.views.diffs.syntax import Passage, lexer_for, passages
from agent_view.views.diffs.words import changed_words
from sessions.reports import FileChange, Patch
from sessions.text import count, spelled_out

_LONGEST_LINE = 4000
_TAB = 4
_HUNK = re.compile(r"(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")  # after "@@ -"
_UNIX_LINE = re.compile(r"\n[-+ ].*(?<!\r)\n(?!\\)")
_RIVALS = 3  # how far up and down a changed line looks for its other version
_KINDS = {
    "deleted file mode 120000": "It was a symbolic link.",
    r"(new file mode|index \S+) 120000": "A symbolic link.",
    r"(\w+ file mode|index \S+) 160000": "A submodule.",
    "new file mode 100755": "Executable.",
}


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
    opens: bool = False  # it is the first of a hunk as git gave it
    unshown: str = ""  # what is past the end of `text`, in a very long line
    tabbed: str = ""  # `text` before its tabs became spaces, if it had any

    @property
    def number(self) -> int:
        return self.new or self.old or 0

    def reworded(self) -> list[tuple[int, int]]:
        """The stretches of `text` that its other version lacks."""
        written = self.tabbed or self.text  # a tab that only moves is no change, and one that becomes spaces is
        stretches = changed_words(written, [rival.tabbed or rival.text for rival in self.rivals])
        return [(len(without_tabs(written[:start])), len(without_tabs(written[:end]))) for start, end in stretches]

    def found(self, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
        """A match in what is not shown is put on the words that stand for it."""
        end = self.text.rindex("…") if self.unshown else len(self.text)
        shown = [match.span() for match in pattern.finditer(self.text, 0, end)]
        return [*shown, (end, len(self.text))] if self.unshown and pattern.search(self.unshown) else shown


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
    fingerprint: str = ""
    generated: str = ""  # its kind, if a tool wrote it
    old_blob: str = ""  # only if it may have unchanged lines to show
    old_length: int = 0  # in lines, once that is known
    viewed: bool = False
    folded: bool = False

    @property
    def lines(self) -> list[Line]:
        return list(chain.from_iterable(hunk.lines for hunk in self.hunks))

    def line_in_new_file(self, line: Line | None) -> int:
        """A removed line gives the one that took its place, and no line gives the first change."""
        lines = self.lines
        place = next((at for at, each in enumerate(lines) if each is line or (not line and each.sign != " ")), 0)
        return next((each.new for each in (*lines[place:], *reversed(lines)) if each.new), 1)


def read_patch(patch: Patch, only: Container[str] | None = None, most: int = sys.maxsize) -> list[FileDiff]:
    """Every file, or `only` those with these paths, each as far as its first `most` lines."""
    # A file that became a link has two sections under the same first line.
    found = f"\n{patch.text}".removesuffix("\n").split("\ndiff --git ")[1:]
    grouped = (list(group) for _, group in groupby(found, key=lambda section: section.partition("\n")[0]))
    too_large = set(patch.too_large)
    shown = ((change, None if change.path in too_large else next(grouped, [])) for change in patch.files)
    files = [_read_file(change, sections, most) for change, sections in shown if only is None or change.path in only]
    for file in files:
        file.fingerprint = fingerprint_of(patch, file.change.path)
        file.generated = patch.generated.get(file.change.path, "")
    return files


def fingerprint_of(patch: Patch, path: str) -> str:
    return patch.fingerprints.get(path, patch.tree + path)


def _read_file(change: FileChange, sections: list[str] | None, most: int) -> FileDiff:
    if sections is None:
        return FileDiff(change, [], f"Too large to show here: {count(change.added + change.removed, 'changed line')}.")
    pieces = [section.split("\n@@ -") for section in sections]
    headers, bodies = "".join(f"{piece[0]}\n" for piece in pieces), [body for piece in pieces for body in piece[1:]]
    # Windows line ends are noise unless only some lines have them.
    code = "".join(f"{body}\n" for body in bodies)
    ending = "\r" if "\r" in code and not _UNIX_LINE.search(code) else ""
    lexer = lexer_for(change.path) if bodies else None
    hunks = []
    for body in bodies:
        if most > 0:
            hunks.append(hunk := _read_hunk(body, ending, lexer, most))
            most -= len(hunk.lines)
    blobs = re.findall(r"\nindex (\w+)\.\.", headers)
    edited = hunks and len(blobs) == 1 and change.status in ("modified", "renamed")
    return FileDiff(change, hunks, _note(change, headers, has_lines=bool(hunks)), old_blob=blobs[0] if edited else "")


def _note(change: FileChange, headers: str, *, has_lines: bool) -> str:
    notes = []
    if modes := re.search(r"\nold mode (\d+)\nnew mode (\d+)", headers):
        notes.append(f"Mode {modes[1]} → {modes[2]}.")
    if change.binary:
        notes.append(f"A binary file, {change.status}.")
    notes += [note for header, note in _KINDS.items() if re.search(rf"\n{header}\n", headers)]
    if notes or has_lines:
        return " ".join(notes)
    return "Renamed, with the same contents." if change.status == "renamed" else "An empty file."


def _read_hunk(body: str, ending: str, lexer: Lexer | None, most: int) -> Hunk:
    first, *rest = body.split("\n")
    start = _HUNK.match(first)
    assert start
    hunk, old, new = Hunk(spelled_out(start[3].strip()).expandtabs(4)), int(start[1]), int(start[2])
    for raw in rest:
        if len(hunk.lines) == most and not raw.startswith("\\"):
            break
        written = _displayed(whole := raw[1:].removesuffix(ending))
        text, tabbed = without_tabs(written), written if "\t" in written else ""
        match raw[:1]:
            case "+":
                hunk.lines.append(Line("+", text, None, new, tabbed=tabbed))
                new += 1
            case "-":
                hunk.lines.append(Line("-", text, old, None, tabbed=tabbed))
                old += 1
            case " ":
                hunk.lines.append(Line(" ", text, old, new))
                old, new = old + 1, new + 1
            case "\\":
                hunk.lines[-1].unterminated = True
            case _:
                break
        hunk.lines[-1].unshown += whole[_LONGEST_LINE:]
    hunk.lines[0].opens = True
    hunk.pairs = paired(hunk.lines)
    colour(hunk.lines, lexer)
    return hunk


def _displayed(text: str) -> str:
    rest = f" … {count(len(text) - _LONGEST_LINE, 'more character')}" if len(text) > _LONGEST_LINE else ""
    return spelled_out(text[:_LONGEST_LINE]) + rest


def without_tabs(text: str) -> str:
    """Like `expandtabs`, but a wide character counts as two columns."""
    if text.isascii():
        return text.expandtabs(_TAB)
    *before_tabs, last = text.split("\t")
    return "".join(piece + " " * (_TAB - cell_len(piece) % _TAB) for piece in before_tabs) + last


def paired(lines: Sequence[Line]) -> list[tuple[Line | None, Line | None]]:
    """The lines side by side. Each changed one is told of its rivals."""
    pairs: list[tuple[Line | None, Line | None]] = []
    for unchanged, group in groupby(lines, key=lambda line: line.sign == " "):
        run = list(group)
        if unchanged:
            pairs += zip(run, run, strict=True)
            continue
        removed, added = [line for line in run if line.sign == "-"], [line for line in run if line.sign == "+"]
        pairs += zip_longest(removed, added)
        reach = 0 if len(removed) == len(added) else _RIVALS
        for ours, theirs in ((removed, added), (added, removed)):
            for index, line in enumerate(ours[: len(theirs) + reach]):
                line.rivals = theirs[max(index - reach, 0) : index + reach + 1]
    return pairs


def colour(lines: Sequence[Line], lexer: Lexer | None) -> None:
    if lexer is None:
        return
    for side in ([line for line in lines if line.sign != other] for other in "+-"):
        for line, (passage, place) in zip(side, passages([line.text for line in side], lexer), strict=True):
            line.passage, line.place = passage, place

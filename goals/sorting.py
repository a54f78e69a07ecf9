"""Sorts the lines of a Goal file into items and notes. Every word goes to one of them, or to an item's group."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from goals.front_matter import todos
from goals.goal import MAX_ITEMS, Status
from goals.headings import meaning_of
from goals.outline import BOLD, BOLD_LABEL, BULLET, OutlineLine, has_boxes, has_title, outline
from goals.sections import GoalSection, SectionMaker, TaskHeadings

_QUOTED = 80  # characters of an item, where the notes say which one they are about


@dataclass
class SortedEntry:
    words: list[str]  # its first line, and those indented under it
    status: Status
    group: str = ""
    indent: int = 0


def sort_lines(lines: Sequence[str], *, as_written: bool) -> tuple[list[SortedEntry], str]:
    """The entries and the notes. It stops at the first entry that is one too many."""
    given = [SortedEntry([text], status) for text, status in todos(lines)]
    boxes, titled = bool(given) or has_boxes(lines), not as_written and has_title(lines)
    task_headings: TaskHeadings = "none" if given or as_written else "numbered" if boxes else "commands"
    maker = SectionMaker(task_headings, titled=titled, as_written=as_written)
    entries, notes = _Sorter(maker, given, boxes=boxes, as_written=as_written).sort(lines)
    if entries or maker.passed_over < 2:  # a single heading is more likely a title
        return entries, notes
    # With nothing else to do, the headings are the plan.
    return _Sorter(SectionMaker("all", titled=titled, as_written=False), [], boxes=False, as_written=False).sort(lines)


class _Sorter:
    def __init__(self, maker: SectionMaker, given: list[SortedEntry], *, boxes: bool, as_written: bool) -> None:
        self._maker, self._boxes, self._as_written = maker, boxes, as_written
        self._only_boxes = bool(given)  # the rest of such a plan explains its to-dos
        self._entries = list(given)
        self._notes: list[str] = []
        self._open = [GoalSection(OutlineLine("heading"), has_notes=True)]  # from the whole file inward
        self._current: SortedEntry | None = None  # until something other than its own lines comes
        self._after_bold = False  # the notes end under a bold heading that has itself ended

    def sort(self, lines: Sequence[str]) -> tuple[list[SortedEntry], str]:
        after_gap = False
        for line in outline(lines):
            if line.kind == "blank":
                self._notes += [] if self._current else [""]
            else:
                while len(self._open) > 1 and self._open[-1].ends_before(line, after_gap=after_gap):
                    self._close()
                self._take(line)
                if len(self._entries) > MAX_ITEMS:
                    break
            after_gap = line.kind == "blank"
        while len(self._open) > 1:
            self._close()
        return self._entries, re.sub(r"\n{3,}", "\n\n", "\n".join(self._notes)).strip()

    def _take(self, line: OutlineLine) -> None:
        section, current = self._open[-1], self._current
        if line.kind == "rule":
            self._current = None
        elif line.kind == "heading":
            self._enter(line)
        elif current and line.kind != "verbatim" and not line.status and line.indent > current.indent:
            current.words.append(f"– {line.text}" if line.kind == "entry" else line.text)
        elif line.kind == "entry" and self._is_item(line, section):
            self._current = SortedEntry([line.text], line.status or section.status, section.group, line.indent)
            self._add(self._current)
            section.last_entry = line
        else:
            self._note(line)
            if line.kind == "entry" and not (section.last_entry and line.indent > section.last_entry.indent):
                section.last_entry = line

    def _is_item(self, line: OutlineLine, section: GoalSection) -> bool:
        if line.status or self._current:
            return section.meaning != "forbids"
        if section.quiet or self._only_boxes:
            return False
        if section.meaning == "list" and not (self._boxes and section.has_notes):
            return True
        return not (self._boxes or section.holds_detail)

    def _enter(self, heading: OutlineLine) -> None:
        section = self._maker.make(heading, self._open[-1])
        if heading.level >= BOLD_LABEL and self._current and section.quiet:
            self._say_whose(heading)
        self._current = None
        self._open.append(section)

    def _close(self) -> None:
        section = self._open[-1]
        if section.may_be_item and not section.has_items:
            self._add(SortedEntry([section.name], section.status, self._open[-2].group))
        elif not (section.named_in_group and (section.has_items or self._is_spent(section))):
            self._note_headings()
        self._open.pop()
        if section.has_notes and BOLD <= section.heading.level < BOLD_LABEL:
            self._after_bold = True
        self._current = None

    def _is_spent(self, section: GoalSection) -> bool:
        """In an edit, a group goes with its last item."""
        return self._as_written and section.meaning == "list"

    def _add(self, entry: SortedEntry) -> None:
        self._entries.append(entry)
        for section in self._open:
            section.has_items = True

    def _note(self, line: OutlineLine) -> None:
        if self._current:
            self._say_whose(line)
        self._current = None
        if not self._open[-1].has_notes or self._after_bold:
            self._note_headings()
        self._notes.append(line.source)

    def _say_whose(self, line: OutlineLine) -> None:
        """Code under an item, and whatever follows a numbered step, would mean little apart from it."""
        assert self._current
        text = self._current.words[0]
        is_code = line.source.lstrip().startswith(("```", "~~~"))
        if is_code or line.indent > self._current.indent or meaning_of(text) == "task":
            self._note_headings()
            self._notes += ["", f"For “{text[:_QUOTED]}{'…' * (len(text) > _QUOTED)}”:"]
        else:
            self._notes.append("")

    def _note_headings(self) -> None:
        if self._after_bold and self._open[-1].has_notes:
            self._notes += ["", "---", ""]  # or what follows would seem to be under that heading
        self._after_bold = False
        for section in self._open:
            if not section.has_notes and section.name:
                heading = section.heading
                gap = [""] * (heading.level != BULLET)
                self._notes += [*gap, heading.source, *gap * (heading.level < BOLD_LABEL)]
            section.has_notes = True

"""A heading in its place: what it means there, and how far it reaches."""

import re
from dataclasses import dataclass
from typing import Literal

from goals.goal import Status
from goals.headings import Meaning, is_numbered, meaning_of, says_done
from goals.outline import BOLD, BOLD_LABEL, BULLET, OutlineLine, is_under, name_of

CHECKLIST = "## Checklist"  # in a Goal as it is written, the heading of the items that have no group

TaskHeadings = Literal["none", "numbered", "commands", "all"]  # each takes in those before it

_LONGEST_NAME, _LONGEST_LABEL = 120, 60  # characters; every item carries its group's name
_LONGEST_GROUP = 1400  # room for a name of each level
_FILE_NAME = re.compile(r"`|\w[./]\w")
_QUIET: tuple[Meaning, ...] = ("forbids", "informs", "files")


@dataclass(slots=True)
class GoalSection:
    heading: OutlineLine
    meaning: Meaning = "other"
    name: str = ""
    group: str = ""  # of its items
    status: Status = "todo"  # of those that have no box
    task: "GoalSection | None" = None  # the nearest task heading, which may be its own
    may_be_item: bool = False  # its heading is one, unless there are items under it
    has_items: bool = False
    has_notes: bool = False  # then its heading is in the notes too
    last_entry: OutlineLine | None = None

    @property
    def quiet(self) -> bool:
        """Whether its plain bullets are no work."""
        return self.meaning in _QUIET

    @property
    def holds_detail(self) -> bool:
        """Whether a list here describes a task, since the task's own prose or a label leads up to it."""
        task = self.task
        if not task or task.has_items:
            return False
        return task.has_notes or self.heading.level >= BOLD_LABEL > task.heading.level

    @property
    def named_in_group(self) -> bool:
        return self.group.endswith(self.name)

    def ends_before(self, line: OutlineLine, *, after_gap: bool) -> bool:
        """A real heading lasts until the next of its rank. A line that serves as one may end with its list."""
        level, last = self.heading.level, self.last_entry
        if line.kind == "heading" and line.level <= level:
            return True
        if level < BOLD:
            return False
        if line.kind == "rule":
            return True
        if level == BULLET:
            return not is_under(line, self.heading)
        if not last or line.indent > last.indent or self.may_be_item:
            return False
        if line.kind == "heading":
            return line.level != BULLET
        if line.kind == "entry":  # as when steps follow the bullets of "Files:"
            return level >= BOLD_LABEL and bool(line.status) and not last.status and after_gap
        return level >= BOLD_LABEL and after_gap


class SectionMaker:
    """Makes the sections of one file, in their order."""

    def __init__(self, task_headings: TaskHeadings, *, titled: bool, as_written: bool) -> None:
        self._task_headings, self._title_next, self._as_written = task_headings, titled, as_written
        self.passed_over = 0  # headings that would be tasks if "all" were
        self._numbers_are_chapters: dict[int, bool] = {}  # by level; they are if the first is like "1. Overview"

    def make(self, heading: OutlineLine, parent: GoalSection) -> GoalSection:
        if self._as_written and heading.level < BOLD:
            return self._written(heading, parent)
        name, box = name_of(heading)
        if self._title_next:
            self._title_next = False
            return GoalSection(heading, "forbids" if meaning_of(name) == "forbids" else "other", name)
        meaning = self._meaning(heading, name, parent, boxed=bool(box))
        status = box or ("done" if says_done(name) else parent.status)
        section = GoalSection(heading, meaning, name, _group(parent, heading, name), status, parent.task)
        section.may_be_item = self._may_be_item(section, parent)
        if meaning in ("task", "numbered") and section.may_be_item:
            section.task = section
        return section

    def _written(self, heading: OutlineLine, parent: GoalSection) -> GoalSection:
        """Its name is taken letter for letter, so that it reads back as it was written."""
        name = "" if heading.source == CHECKLIST else " ".join(heading.text.split())
        meaning = "forbids" if parent.meaning == "forbids" else meaning_of(name)
        group = _group(parent, heading, name, _LONGEST_GROUP) if name else ""
        return GoalSection(heading, meaning if meaning in _QUIET else "list", name, group)

    def _meaning(self, heading: OutlineLine, name: str, parent: GoalSection, *, boxed: bool) -> Meaning:
        own = meaning_of(name.partition(":")[0] if heading.level == BULLET else name)
        if "forbids" in (own, parent.meaning):
            return "forbids"
        if is_numbered(name):
            chapters = self._numbers_are_chapters.setdefault(heading.level, own in ("informs", "topic"))
            own = "other" if chapters and own == "numbered" else own
        if boxed:
            return "task"
        real = heading.level < BOLD
        if own == "list" or (own == "task" and real):
            return own
        if parent.meaning == "files" and real and (own == "numbered" or _FILE_NAME.search(name)):
            return "task"
        return parent.meaning if parent.quiet else own

    def _may_be_item(self, section: GoalSection, parent: GoalSection) -> bool:
        if self._task_headings == "none" or section.quiet or section.meaning == "list":
            return False
        if section.meaning in ("task", "numbered", "phase"):
            return section.heading.level < BOLD_LABEL or section.meaning != "numbered"
        if self._task_headings == "numbered" or section.heading.level >= BOLD or parent.task:
            return False
        if section.meaning == "command":
            return not parent.may_be_item or parent.meaning != "command"
        if section.meaning != "other" or section.status == "done" or parent.meaning in ("command", "phase"):
            return False
        self.passed_over += 1
        return self._task_headings == "all" or parent.meaning == "list"


def _group(parent: GoalSection, heading: OutlineLine, name: str, longest: int = _LONGEST_NAME) -> str:
    if heading.level > BOLD_LABEL and len(name) > _LONGEST_LABEL:
        return parent.group  # a sentence that leads up to a list
    name = name if len(name) <= longest else f"{name[: longest - 1]}…"
    return f"{parent.group} › {name}" if parent.group else name

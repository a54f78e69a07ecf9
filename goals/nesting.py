"""A file as a tree: headings within headings, and each top-level list entry with the lines that belong to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from goals.blocks import front_matter_length, roles
from goals.goal import GoalError, Status
from goals.headings import meaning_of
from goals.outline import BULLET, OutlineLine, has_boxes, has_title, is_under, outline
from goals.sections import GoalSection, SectionMaker

MOST_ENTRIES = 10_000  # headings and top-level entries, done or not
_FENCES = ("```", "~~~")
_SUMMARY = re.compile(r"(?:<details[^<>]*>)?\s*+<summary>(.{1,200})</summary>")
_BULLETS = "-*+•0123456789.) \t"


@dataclass
class Twig:
    line: OutlineLine
    words: list[str]  # its first paragraph
    after_prose: bool  # in its section
    beside_boxes: bool = False  # another entry of its own list has a box
    body: list[str] = field(default_factory=list)
    marks: list[Status] = field(default_factory=list)  # of the boxes under it
    in_code: bool = False  # its body so far ends inside a fence

    @property
    def source(self) -> str:
        """Its body, less the margin of the first line. A tab in that margin is four spaces, and those in code stay."""
        text = re.sub(r"(?m)^ {0,3}\t", "    ", "\n".join(self.body)).strip("\n")
        return re.sub(rf"(?m)^ {{0,{len(text) - len(text.lstrip(' '))}}}", "", text)

    @property
    def boxed(self) -> bool:
        """A list in which only the finished entries are marked, with a ✅, is a plain one."""
        return bool(self.marks or self.line.status) and not self.line.source.lstrip(_BULLETS).startswith("✅")

    def takes(self, line: OutlineLine, *, after_gap: bool) -> bool:
        if line.kind in ("heading", "rule"):
            return line.level >= BULLET and line.indent > self.line.indent
        if line.indent > self.line.indent:
            return True
        if line.kind == "entry":
            return is_under(line, self.line) and self.line.text.endswith((":", "**"))
        if line.kind == "verbatim":  # code is often left unindented
            return self.in_code or line.source.lstrip().startswith(_FENCES)
        return not after_gap

    def add(self, line: OutlineLine) -> None:
        if line.kind == "prose" and not self.body:
            self.words.append(line.text)
        else:
            self.body.append(line.source)
        self.marks += [line.status] if line.status else []
        self.in_code ^= line.source.lstrip().startswith(_FENCES)


@dataclass
class Branch:
    section: GoalSection
    children: list["Branch | Twig"] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # all that is under its heading
    marks: list[Status] = field(default_factory=list)  # of the boxes among them

    @property
    def source(self) -> str:
        return "\n".join(self.lines).strip("\n")

    @property
    def twigs(self) -> Iterator[Twig]:
        for child in self.children:
            yield from [child] if isinstance(child, Twig) else child.twigs


def nest(lines: Sequence[str]) -> Branch:
    lines = list(_unfolded(lines[front_matter_length(lines) :]))
    titled = has_title(lines)
    maker = SectionMaker("numbered" if has_boxes(lines) else "commands", titled=titled, as_written=False)
    root = _Nester(maker, titled=titled).nest(lines)
    if maker.passed_over < 2 or next(root.twigs, None):
        return root
    # With no list, the headings are the plan.
    return _Nester(SectionMaker("all", titled=titled, as_written=False), titled=titled).nest(lines)


class _Nester:
    def __init__(self, maker: SectionMaker, *, titled: bool) -> None:
        self._maker, self._title_next = maker, titled
        self._open = [Branch(GoalSection(OutlineLine("heading")))]  # from the whole file inward
        self._list: list[Twig] = []  # the one that is being read
        self._entries = 0

    def nest(self, lines: Sequence[str]) -> Branch:
        after_gap = False
        for line in map(_as_entry, outline(lines)):
            twig = self._list[-1] if self._list else None
            if twig and (line.kind == "blank" or twig.takes(line, after_gap=after_gap)):
                twig.add(line)
                self._keep(line)
            else:
                self._take(line, after_gap=after_gap)
            after_gap = line.kind == "blank"
        self._end_list()
        return self._open[0]

    def _take(self, line: OutlineLine, *, after_gap: bool) -> None:
        depth = len(self._open)
        while (
            line.kind != "blank"
            and len(self._open) > 1
            and self._open[-1].section.ends_before(line, after_gap=after_gap)
        ):
            self._open.pop()
        first = self._list[0] if self._list else None
        after_aside = after_gap and line.status and first and first.after_prose and not first.boxed
        if line.kind not in ("entry", "verbatim") or after_aside or len(self._open) < depth:
            self._end_list()
        self._keep(line)
        branch = self._open[-1]
        if line.kind == "heading":
            self._open.append(Branch(self._section(line, branch.section)))
            self._add(branch, self._open[-1])
        elif line.kind == "entry":
            self._list.append(Twig(line, [line.text], after_prose=branch.section.has_notes))
            self._add(branch, self._list[-1])
            branch.section.last_entry = line
        elif line.kind != "rule":
            branch.prose.append(line.source)
            branch.section.has_notes |= line.kind == "prose"

    def _section(self, heading: OutlineLine, parent: GoalSection) -> GoalSection:
        section = self._maker.make(heading, parent)
        if self._title_next:  # a backlog may well be called "Future work"
            section.meaning, self._title_next = "list" if meaning_of(section.name) == "list" else "other", False
        return section

    def _add(self, branch: Branch, child: Branch | Twig) -> None:
        branch.children.append(child)
        self._entries += 1
        if self._entries > MOST_ENTRIES:
            raise GoalError(f"A backlog holds at most {MOST_ENTRIES:,} items and headings, done or not. Split it.")

    def _keep(self, line: OutlineLine) -> None:
        for branch in self._open:
            branch.lines.append(line.source)
            branch.marks += [line.status] if line.status else []

    def _end_list(self) -> None:
        boxes = any(twig.boxed for twig in self._list)
        for twig in self._list:
            twig.beside_boxes = boxes
        self._list = []


def _unfolded(lines: Sequence[str]) -> Iterator[str]:
    """What GitHub folds away under a summary, such as "Completed", gets that as its heading."""
    for line, role in zip(lines, roles(lines), strict=True):
        if not role and (summary := _SUMMARY.fullmatch(line)):
            yield from ("", f"**{re.sub(r'<[^<>]*>|[*]', '', summary[1]).strip()}**")
        else:
            yield from ("", "---") if not role and line == "</details>" else (line,)


def _as_entry(line: OutlineLine) -> OutlineLine:
    """In a checklist, a bullet with boxes under it heads a group. Here it is an item, and they are its sub-items."""
    if line.level == BULLET and meaning_of(line.text.partition(":")[0]) not in ("forbids", "list"):
        return line._replace(kind="entry", level=0)
    return line

"""Tells what each line is: a heading in any of its forms, a list entry, or neither."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from goals.blocks import roles
from goals.goal import Status
from goals.headings import meaning_of

# Lines that serve as headings rank below Markdown's six levels, in this order.
BOLD, STEP, BOLD_LABEL, LABEL, BULLET = range(7, 12)
_LABEL_WORDS, _LONGEST_UNMARKED = 3, 40

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("", "☐"), "todo"),
    **dict.fromkeys("~/", "doing"),
    **dict.fromkeys("xX✓✔√☑☒✅", "done"),
    "-": "skipped",
}
_BOX = r"\[\s{0,3}(?:[-xX✓✔√☑✅~/]\ufe0f?)?\s{0,3}\](?!\()|[☐☑☒✅]"
_ENTRY = re.compile(
    r"(?P<indent>\s*+)(?P<bullet>(?:[-*+•–]|\d{1,9}[.)])(?=[\s\[]))?\s*+" rf"(?P<box>{_BOX})?\s*+(?P<text>.*)"
)
_HEADING_BOX = re.compile(r"\[([ xX~-])\] +(?=\S)")
_UNDERLINE = re.compile(r" {0,3}(={2,}|-{2,})")
_BOLD = re.compile(r"\W{0,3}?(\*\*|__)(?:(?!\1).){1,100}(?<![.!?])\1( \([^()]*\))?:?")
_TASK = re.compile(r"(?:\*\*|__)?(task|step|phase)\s\d[\d.]*+[a-z]?(?:\*\*|__)?(?:[:)]| [-–—] |(?<=\.) )", re.I)
_FIRST_LEVEL = re.compile(r"^ {0,3}(?:#[^\S\n]|==)", re.M)


class OutlineLine(NamedTuple):
    kind: Literal["blank", "rule", "verbatim", "heading", "entry", "prose"]
    source: str = ""
    text: str = ""  # less its marks
    indent: int = 0
    status: Status | None = None  # of its box
    level: int = 0  # of a heading


_BLANK, _RULE = OutlineLine("blank"), OutlineLine("rule")


def outline(lines: Sequence[str]) -> Iterator[OutlineLine]:
    """It keeps nothing for a line, and reads no further than it is asked to."""
    list_indent: int | None = None  # of the list that is open
    after_prose = underlined = False
    for number, (source, role) in enumerate(zip(lines, roles(lines), strict=True)):
        if underlined:
            underlined = False
            continue
        if role == "verbatim":
            line = OutlineLine("verbatim", source, indent=len(source) - len(source.lstrip()))
        elif role:
            line = _RULE if role == "rule" else _marked_heading(source)
        elif (line := _plain(source)).text and (list_indent is None or line.indent <= list_indent):
            list_indent = line.indent if line.kind == "entry" else None
            mid_sentence = after_prose and line.kind == "prose" and line.text[0].islower()
            if not mid_sentence:
                line = _as_heading(line, lines, number + 1)
                underlined = 0 < line.level < BOLD
        if role == "heading":
            list_indent = None
        after_prose = line.kind == "prose"
        yield line


def has_boxes(lines: Sequence[str]) -> bool:
    if not re.search(_BOX, "\n".join(lines).expandtabs(4)):
        return False
    return any(line.status for line in outline(lines) if line.kind == "entry")


def has_title(lines: Sequence[str]) -> bool:
    """Whether the first heading is above every list, and the only one of the first level."""
    if not (candidates := len(_FIRST_LEVEL.findall("\n".join(lines)))):
        return False
    marked = (line for line in outline(lines) if line.kind in ("heading", "entry"))
    return next(marked, _BLANK).level == 1 and (candidates == 1 or not any(line.level == 1 for line in marked))


def is_under(line: OutlineLine, entry: OutlineLine) -> bool:
    """Bullets after a numbered entry are often left unindented."""
    if line.kind != "entry" or line.indent != entry.indent:
        return line.indent > entry.indent
    return entry.source.lstrip()[0].isdigit() and not line.source.lstrip()[0].isdigit()


def _plain(source: str) -> OutlineLine:
    if not (source and (part := _ENTRY.fullmatch(source.expandtabs(4))) and part["text"]):
        return _BLANK
    status = _STATUSES[part["box"].strip("[]").strip().rstrip("\ufe0f")] if part["box"] else None
    return OutlineLine(
        "entry" if status or part["bullet"] else "prose", source, part["text"], len(part["indent"]), status
    )


def _marked_heading(source: str) -> OutlineLine:
    marked = source.lstrip()
    if not (text := marked.lstrip("#")):
        return _RULE
    return OutlineLine("heading", source, text.strip(), level=len(marked) - len(text))


def _as_heading(line: OutlineLine, lines: Sequence[str], following: int) -> OutlineLine:
    """The line as a heading, if the lines from `following` on show that it serves as one."""
    if line.status:
        return line
    if line.kind == "prose" and following < len(lines) and (under := _UNDERLINE.fullmatch(lines[following])):
        source = f"{line.source}\n{under[0]}"
        return OutlineLine("heading", source, line.text, level=1 if under[1][0] == "=" else 2)
    level = _bullet_level(line, lines, following) if line.kind == "entry" else _prose_level(line.text, lines, following)
    return line._replace(kind="heading", level=level) if level else line


def _prose_level(text: str, lines: Sequence[str], following: int) -> int:
    if task := _TASK.match(text):
        return STEP if task[1].lower() == "step" else BOLD
    bold = _BOLD.fullmatch(text)
    if not text.rstrip("*_").endswith((":", "：")):
        if bold:
            return BOLD
        # A page that was copied as text has lost its marks, so only a known phrase tells.
        leads_list = len(text) <= _LONGEST_UNMARKED and _next_line(lines, following).kind == "entry"
        return LABEL if leads_list and meaning_of(text) in ("forbids", "informs", "files", "list") else 0
    if _next_line(lines, following).kind == "entry" or (bold and meaning_of(text) in ("forbids", "list")):
        return BOLD_LABEL if bold else LABEL
    return 0


def _bullet_level(line: OutlineLine, lines: Sequence[str], following: int) -> int:
    label, colon, _ = line.text.partition(":")
    below = _next_line(lines, following)
    has_list = below.kind == "entry" and is_under(below, line)
    if has_list and below.status and below.indent > line.indent:
        return BULLET
    # "Out of scope: exports" is a label, and "Don't change the input: copy it" is a task.
    is_label = (has_list and line.text.endswith(":")) or ((colon or has_list) and len(label.split()) <= _LABEL_WORDS)
    return BULLET if is_label and meaning_of(label) == "forbids" else 0


def _next_line(lines: Sequence[str], number: int) -> OutlineLine:
    while number < len(lines) and not lines[number]:
        number += 1
    return _plain(lines[number]) if number < len(lines) else _BLANK


def name_of(heading: OutlineLine) -> tuple[str, Status | None]:
    """Its words less their emphasis and closing marks, and the status of its box if it has one."""
    text = heading.text
    if (bare := text.rstrip("#")).endswith(" "):
        text = bare
    if text.startswith("**") or (text.startswith("__") and text.endswith(("__", "__:"))):
        text = text.replace(text[:2], "", 2)
    text = " ".join(text.split()).rstrip(":： ") or heading.text
    box = _HEADING_BOX.match(text)
    return (text[box.end() :], _STATUSES[box[1].strip()]) if box else (text, None)

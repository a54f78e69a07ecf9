"""Tells which lines of Markdown cannot be items.

It takes one pass and keeps nothing for a line: a full parser needs seconds and hundreds of megabytes for 1 MB.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

# Code, quotations, comments and front matter are verbatim.
Role = Literal["verbatim", "heading", "rule"] | None

_CODE_INDENT = 4  # from here on, a mark opens and closes nothing
_OPENERS = frozenset("-*+_#>`~<0123456789")
_BULLET = re.compile(r"(?:[-*+]|\d{1,9}[.)])(?: {1,4}(?! )| |$)")
_HEADING = re.compile(r"#{1,6}(?:\s|$)|#{2,6}[^\W\d]")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_COMMENT, _COMMENT_END = "<!--", "-->"


class _MarkdownBlock(NamedTuple):
    """One that lasts until its closing mark, or the end of the list entry that it is in."""

    role: Role
    closing: str

    def ends_with(self, text: str, indent: int) -> bool:
        if self.closing == _COMMENT_END:
            return _COMMENT_END in text
        return indent < _CODE_INDENT and text.startswith(self.closing) and not text.strip(self.closing[0])


def roles(lines: Sequence[str]) -> Iterator[Role]:
    """One for each line. The lines have no trailing space."""
    front_matter = front_matter_length(lines)
    margins = [0]  # the column at which the text of each enclosing list entry starts
    block: _MarkdownBlock | None = None
    for number, line in enumerate(lines):
        if number < front_matter:
            yield "verbatim"
            continue
        if not line:
            yield block.role if block else None
            continue
        line = line.expandtabs(4)
        text = line.lstrip(" ")
        column = len(line) - len(text)
        while column < margins[-1]:
            margins.pop()
            block = None
        role: Role = None
        if block:
            role, block = block.role, None if block.ends_with(text, column - margins[-1]) else block
        elif text[0] not in _OPENERS or (column - margins[-1] >= _CODE_INDENT and not text.startswith(_COMMENT)):
            pass
        elif _is_rule(text) or _HEADING.match(text):
            role = "heading" if text[0] == "#" else "rule"
        elif bullet := _BULLET.match(text):
            margins.append(column + bullet.end())
            role, block = _opened_by(text[bullet.end() :], None)  # here, "> 5 users" is an item's words
        else:
            role, block = _opened_by(text, "verbatim")
        yield role


def _opened_by(text: str, quoted: Role) -> tuple[Role, _MarkdownBlock | None]:
    if text.startswith(_COMMENT):
        return "verbatim", None if _COMMENT_END in text else _MarkdownBlock("verbatim", _COMMENT_END)
    if fence := _FENCE.match(text):
        return quoted, _MarkdownBlock(quoted, fence[0])
    return quoted if text.startswith(">") else None, None


def _is_rule(text: str) -> bool:
    return text[0] in "-*_" and text.count(text[0]) >= 3 and not text.strip(f"{text[0]} ")


def front_matter_length(lines: Sequence[str]) -> int:
    """In lines, with both of its marks."""
    if lines and lines[0] == "---" and "---" in lines[2:] and re.match(r"[\w-]+:( |$)", lines[1]):
        end = lines.index("---", 2)
        return 0 if any("[ ]" in line for line in lines[:end]) else end + 1
    return 0

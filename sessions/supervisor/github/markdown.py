"""Markdown from GitHub, only as far as its page shows it."""

import re
from collections import Counter

from sessions.code_spans import replace_code
from sessions.text import printable

UNSEEN = re.compile("[\u200b\u2060-\u2064\ufeff\U000e0000-\U000e01ef]")


def visible(markdown: str) -> str:
    """Without what a browser hides: comments, definitions of links that are never used, and unseen characters."""
    from markdown_it import MarkdownIt

    text = printable(UNSEEN.sub("", re.sub(r"\r\n?", "\n", markdown)))
    lines, found = text.split("\n"), dict[str, dict[str, dict[str, list[int]]]]()
    masked = list(lines)  # as long as the text, with no `<` in its code
    for token in MarkdownIt().enable("table").disable("inline").parse(text, found):
        if token.map and token.type in ("fence", "code_block", "paragraph_open", "heading_open"):
            block = "\n".join(lines[slice(*token.map)])
            masked[slice(*token.map)] = (_masked_prose(block) if token.nesting else _inert(block)).split("\n")
    uses = Counter(re.findall(r"\[([^\[\]]*+)\]", text.upper()))
    for label, definition in found.get("references", {}).items():
        for number in range(*definition["map"]) if uses[label] < 2 else ():
            lines[number] = masked[number] = ""
    return re.sub(r"\n\s*\n\s*\n", "\n\n", _without_comments("\n".join(lines), "\n".join(masked))).strip("\n").rstrip()


def _without_comments(text: str, masked: str) -> str:
    kept, done = [], 0
    for comment in re.finditer(r"<!--.*?(-->|\Z)", masked, re.DOTALL):
        kept.append(text[done : comment.start()])
        done = comment.end()
    return "".join([*kept, text[done:]])


def _masked_prose(block: str) -> str:
    """Here a comment that is never closed is shown as text."""
    closed, end, rest = replace_code(block, _inert).rpartition("-->")
    return closed + end + _inert(rest)


def _inert(code: str) -> str:
    return code.replace("<", " ")

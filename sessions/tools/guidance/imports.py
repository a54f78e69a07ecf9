"""The `@path` imports in a rule's Markdown, and the comments that are for people only."""

import re
from typing import NamedTuple

# Not after a letter or a slash, as in an e-mail address or a URL. A space in a path is written `\ `.
_IMPORT = re.compile(r"(?<![A-Za-z0-9_@/.\\+=-])@((?:\\ |[^\s`\"'<>()\[\]{}|*,;@，。、；：（）])+)")
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_SURELY_A_FILE = re.compile(r"(\.\.?|~)/.+|.+\.(md|mdc|markdown|txt|rst)", re.IGNORECASE)


class ParsedRule(NamedTuple):
    text: str
    imports: list[str]


def parse(text: str) -> ParsedRule:
    if "@" not in text and "<!--" not in text:
        return ParsedRule(text.strip(), [])
    from markdown_it import MarkdownIt

    lines, paths = text.replace("\r", "\n").split("\n"), []
    for block in MarkdownIt().disable("inline").parse(text):
        if block.type in ("inline", "html_block"):
            paths += _IMPORT.findall(_COMMENT.sub(" ", _CODE_SPAN.sub(" ", block.content)))
        if block.type == "html_block" and block.map and not _COMMENT.sub("", block.content).strip():
            lines[slice(*block.map)] = ["\0"] * (block.map[1] - block.map[0])
    cleaned = (path.replace("\\ ", " ").partition("#")[0].rstrip(".:!?") for path in paths)
    return ParsedRule(
        "\n".join(line for line in lines if line != "\0").strip(), list(dict.fromkeys(filter(None, cleaned)))
    )


def only_imports(text: str) -> bool:
    return not _IMPORT.sub("", text).strip(" \t\n-*")


def surely_a_file(path: str) -> bool:
    """`@types/node`, `@octocat` and `@pytest.fixture` are imports only if there is such a file."""
    return bool(_SURELY_A_FILE.fullmatch(path))

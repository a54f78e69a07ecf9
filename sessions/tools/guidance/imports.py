"""The `@path` imports in a rule's Markdown, and the comments that are for people only."""

import re
from typing import NamedTuple

from sessions.code_spans import replace_code

# Not after a letter or a slash, as in an e-mail address or a URL. A space in a path is written `\ `.
_IMPORT = re.compile(r"(?<![A-Za-z0-9_@/.\\+=-])@((?>(?:\\ |[^\s`\"'<>()\[\]{}|*,;@，。、；：（）])+))")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_SURELY_A_FILE = re.compile(r"(\.\.?|~)/.+|.+\.(md|mdc|markdown|txt|rst)", re.IGNORECASE)
MAX_SEARCHED = 100_000  # characters, of which the model is given fewer. Markdown is slow to parse.
_MAX_PATH = 1024  # characters; anything longer is no import


class ParsedRule(NamedTuple):
    text: str
    imports: list[str]


def parse(text: str) -> ParsedRule:
    if "@" not in text and "<!--" not in text:
        return ParsedRule(text.strip(), [])
    from markdown_it import MarkdownIt

    lines, paths = text.replace("\r", "\n").split("\n"), []
    for block in MarkdownIt().disable("inline").parse(text[:MAX_SEARCHED]):
        if block.type in ("inline", "html_block"):
            paths += _IMPORT.findall(_without_comments(replace_code(block.content, _blanked)))
        if block.type == "html_block" and block.map and not _without_comments(block.content).strip():
            lines[slice(*block.map)] = ["\0"] * (block.map[1] - block.map[0])
    cleaned = (path.replace("\\ ", " ").partition("#")[0].rstrip(".:!?") for path in paths if len(path) <= _MAX_PATH)
    return ParsedRule(
        "\n".join(line for line in lines if line != "\0").strip(), list(dict.fromkeys(filter(None, cleaned)))
    )


def _blanked(code: str) -> str:
    return code if code.startswith("\\") else " "


def _without_comments(text: str) -> str:
    """Past the last end of a comment, each start would have the rest searched in vain."""
    closed, end, rest = text.rpartition("-->")
    return _COMMENT.sub(" ", closed + end) + rest


def only_imports(text: str) -> bool:
    return not _IMPORT.sub("", text).strip(" \t\n-*")


def surely_a_file(path: str) -> bool:
    """`@types/node`, `@octocat` and `@pytest.fixture` are imports only if there is such a file."""
    return bool(_SURELY_A_FILE.fullmatch(path))

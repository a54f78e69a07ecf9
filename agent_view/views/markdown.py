"""The Markdown that models write."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from sessions.text import printable

# With HTML off, `Vec<T>` stays on the screen.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def parsed(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_PARSER.parse(printable(text)))

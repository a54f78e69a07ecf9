"""The Markdown that models write."""

from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from sessions.text import printable

# With HTML off, `Vec<T>` stays on the screen.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_DEEPEST = 8  # the parser limits the nesting of all but emphasis


def parsed(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode([_shallow(token) for token in _PARSER.parse(printable(text))])


def _shallow(token: Token) -> Token:
    """Long rows of asterisks stay as they were written, since drawing them would overflow the stack."""
    depth = max(accumulate(_shallow(child).nesting for child in token.children or ()), default=0)
    if depth > _DEEPEST:
        token.children = [Token("text", "", 0, content=token.content)]
    return token

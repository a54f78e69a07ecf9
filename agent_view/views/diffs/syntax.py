"""Syntax colours, worked out for a few lines at a time."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound
from textual.content import Content, Span

_COLOURS = {
    Token.Comment: "italic $text-muted",
    Token.Generic.Heading: "bold $primary",
    Token.Generic.Subheading: "bold $primary",
    Token.Keyword: "$secondary",
    Token.Keyword.Constant: "$warning",
    Token.Name.Attribute: "$accent",
    Token.Name.Builtin: "$accent",
    Token.Name.Class: "$warning",
    Token.Name.Decorator: "$accent",
    Token.Name.Exception: "$warning",
    Token.Name.Function: "$primary",
    Token.Name.Tag: "$primary",
    Token.Number: "$warning",
    Token.Operator.Word: "$secondary",
    Token.String: "$success",
}
_SHORTEST_PASSAGE, _LONGEST_PASSAGE = 40, 120  # lines
_LONGEST_COLOURED = 500  # characters; longer lines are data or minified code, on which lexers are slow


class Passage:
    """Neighbouring lines, read together so that a string of several lines gets its colour."""

    def __init__(self, lexer: Lexer) -> None:
        self._lexer = lexer
        self.texts: list[str] = []

    @cached_property
    def spans(self) -> list[list[Span]]:
        spans: list[list[Span]] = [[]]
        column = 0
        for _, token, text in self._lexer.get_tokens_unprocessed("\n".join(self.texts) + "\n"):
            for index, piece in enumerate(text.split("\n")):
                if index:
                    spans.append([])
                    column = 0
                if piece and (colour := _colour(token)):
                    spans[-1].append(Span(column, column + len(piece), colour))
                column += len(piece)
        return spans + [[] for _ in self.texts[len(spans) :]]


def passages(texts: Sequence[str], lexer: Lexer) -> Iterator[tuple[Passage, int]]:
    """Each line's passage and its place there. A passage ends, where it can, before a line at the margin."""
    passage = Passage(lexer)
    for text in texts:
        length = len(passage.texts)
        if length >= _LONGEST_PASSAGE or (length >= _SHORTEST_PASSAGE and not passage.texts[-1] and text[:1].strip()):
            passage = Passage(lexer)
        passage.texts.append(text if len(text) <= _LONGEST_COLOURED else "")
        yield passage, len(passage.texts) - 1


def coloured(texts: Sequence[str], language: str) -> list[Content]:
    """The lines of a block of code."""
    try:
        placed = passages(texts, get_lexer_by_name(language))
    except ClassNotFound:
        return list(map(Content, texts))
    return [
        Content(text, list(passage.spans[place])) for text, (passage, place) in zip(texts, list(placed), strict=True)
    ]


def lexer_for(path: str) -> Lexer | None:
    file = PurePosixPath(path)
    return _lexer_named(f"file{file.suffix}" if file.suffix else file.name)


@cache
def _lexer_named(name: str) -> Lexer | None:
    lexer = find_lexer_class_for_filename(name)
    return lexer() if lexer else None


@cache
def _colour(token: _TokenType) -> str | None:
    return _COLOURS.get(token) or (_colour(token.parent) if token.parent else None)

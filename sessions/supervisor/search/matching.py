"""How what the user typed is compared with a task's passages. No character of it is an operator."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from goals.folding import normalised
from sessions.errors import AgentViewError
from sessions.reports import Match, MatchKind
from sessions.store.search_index import IndexEntry, Term
from sessions.text import one_line, printable

_MOST_CHARACTERS, _MOST_WORDS = 500, 100
_LONG = ("prompt", "message", "summary")
_BEFORE, _EXCERPT = 24, 160  # characters


class Findable(NamedTuple):
    kind: MatchKind
    text: str
    is_key: bool = False  # it matches only whole or, if it is a commit, by its start


def terms_of(text: str, root: str | None = None) -> list[Term]:
    """Each word, or phrase in double quotes. A path may be given from `root`, and a commit as `git blame` prints it."""
    if len(text) > _MOST_CHARACTERS:
        raise AgentViewError(f"A search holds at most {_MOST_CHARACTERS} characters. Give a few of the words.")
    text = text.replace(f"{root}/", "") if root else text
    words = (_folded(phrase or word) for phrase, word in re.findall(r'"(\s*[^"\s][^"]*)"(?!\S)|(\S+)', text))
    bare = (re.sub(r"^\./(?=.)|^\^(?=[0-9a-f]{7,}$)", "", word) for word in words)
    if not (found := [Term(word, _keys(word)) for word in dict.fromkeys(bare) if word]):
        raise AgentViewError("Say what to find: some words, a file, a commit, a branch or a number.")
    if len(found) > _MOST_WORDS:
        raise AgentViewError(f"A search holds at most {_MOST_WORDS} words. Give a few of them.")
    return found


def entry_for(passages: Sequence[Findable]) -> IndexEntry:
    columns: dict[str, list[str]] = {"key": [], "title": [], "file": [], "rest": []}
    for passage in passages:
        columns.get("key" if passage.is_key else passage.kind, columns["rest"]).append(_comparable(passage))
    return IndexEntry(*map("\n".join, columns.values()))


def reasons(passages: Sequence[Findable], terms: Sequence[Term]) -> tuple[Match, ...]:
    """The first passage that has each term."""
    found, left = [], list(terms)
    for passage in passages:
        text = _comparable(passage)
        if has := [term for term in left if any(it in text for it in (term.keys if passage.is_key else [term.text]))]:
            shown = _excerpt(passage.text, has[0]) if passage.kind in _LONG else passage.text
            found.append(Match(kind=passage.kind, text=shown))
            if not (left := [term for term in left if term not in has]):
                break
    return tuple(found)


def _keys(word: str) -> tuple[str, ...]:
    whole = f" {word}" if re.fullmatch("[0-9a-f]{4,}", word) else f" {word} "
    return (whole, f" #{word} ") if word.isdigit() else (whole,)


def _comparable(passage: Findable) -> str:
    return f" {passage.text} " if passage.is_key else _folded(passage.text)


def _folded(text: str) -> str:
    return " ".join(normalised(text).casefold().split())


def _excerpt(text: str, term: Term) -> str:
    text = " ".join(printable(text).split())
    folded = _folded(text)
    at = max(folded.find(term.text), 0)
    if len(folded) != len(text):
        at = bisect_right(range(len(text)), at, key=lambda end: len(_folded(text[:end]))) - 1
    if at <= _BEFORE:
        return one_line(text, _EXCERPT)
    start = text.find(" ", at - _BEFORE, at) + 1 or at - _BEFORE
    return "…" + one_line(text[start:], _EXCERPT)

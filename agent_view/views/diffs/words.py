"""The words that differ between two versions of a line."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, takewhile

Stretch = tuple[int, int]

_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff"  # Chinese and Japanese, where each character stands for a word
_ATTACHED = "\u0300-\u036f\ufe0f\U0001f3fb-\U0001f3ff"  # accents and skin tones
_WORDS = re.compile(rf"(?:[^\W{_UNSPACED}][{_ATTACHED}]*)+|\s+|.(?:[{_ATTACHED}]|\u200d.)*")
_MOST_COMPARED = 120  # words, since comparing costs their square or more


def changed_words(text: str, rivals: Sequence[str]) -> list[Stretch]:
    """The stretches of `text` that the most similar rival lacks; none if no rival is much like it."""
    words = _WORDS.findall(text) if rivals else []
    starts = [0, *accumulate(map(len, words))]
    best: list[Stretch] = []
    most_shared = 0.5
    for rival in rivals:
        stretches = [(starts[start], starts[end]) for start, end in _differing(words, _WORDS.findall(rival))]
        kept = len(text.strip()) - sum(len(text[start:end].strip()) for start, end in stretches)
        if (shared := 2 * kept / (len(text.strip()) + len(rival.strip()) or 1)) > most_shared:
            best, most_shared = [(start, end) for start, end in stretches if end > start], shared
    return best


def _differing(ours: list[str], theirs: list[str]) -> list[Stretch]:
    """Only what lies between the shared start and the shared end is compared. If that is long, it all counts."""
    head = _shared(ours, theirs)
    tail = _shared(ours[head:][::-1], theirs[head:][::-1])
    ours, theirs = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    if max(len(ours), len(theirs)) > _MOST_COMPARED:
        return [(head, head + len(ours))]
    steps = SequenceMatcher(str.isspace, ours, theirs).get_opcodes()
    return [(head + start, head + end) for step, start, end, *_ in steps if step != "equal"]


def _shared(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, ours, theirs)))

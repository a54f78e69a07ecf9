"""Pairs reworded texts with their originals.

Every text is compared with every other, so each is first boiled down to the bits of one number.
"""

from collections.abc import Sequence
from itertools import chain, pairwise

_ALIKE_FROM = 0.4  # the share of their features that two texts have in common
_BITS = 4096  # features share bits only where the texts have so many that they are easy to tell apart
_END_LETTERS, _PAIRED_WORDS = 80, 50


def pair_up(texts: Sequence[str], originals: Sequence[str]) -> dict[int, int]:
    """By index, the original of each text that is like one. The surest choose first, and ties keep their order."""
    scores = _scores(texts, originals) if texts and originals else []
    unclaimed = list(range(len(originals)))
    pairs = {}
    for index, row in sorted(enumerate(scores), key=lambda entry: -max(entry[1])):
        if unclaimed and row[best := max(unclaimed, key=row.__getitem__)] >= _ALIKE_FROM:
            pairs[index] = best
            unclaimed.remove(best)
    return pairs


def _scores(texts: Sequence[str], originals: Sequence[str]) -> list[list[float]]:
    new, old = list(map(_features, texts)), list(map(_features, originals))
    in_old = set(chain.from_iterable(old))
    shared = filter(in_old.__contains__, dict.fromkeys(chain.from_iterable(new)))
    places = {feature: number % _BITS for number, feature in enumerate(shared)}
    columns = [_summary(features, places) for features in old]
    return [
        [2 * (bits & other).bit_count() / (size + other_size) for other, other_size in columns]
        for bits, size in (_summary(features, places) for features in new)
    ]


def _features(text: str) -> list[str]:
    """Words tell long texts apart, and pairs of words tell their order. Runs of letters outlast a changed spelling."""
    words = text.casefold().split()
    line = f" {' '.join(words)} "
    ends = line if len(line) <= 2 * _END_LETTERS else line[:_END_LETTERS] + line[-_END_LETTERS:]
    runs = [ends[start : start + 3] for start in range(len(ends) - 2)]
    return list(dict.fromkeys(chain(words, map(" ".join, pairwise(words[:_PAIRED_WORDS])), runs)))


def _summary(features: list[str], places: dict[str, int]) -> tuple[int, int]:
    """A bit for each feature that the other side has too, and how many features there are."""
    taken = [place for place in map(places.get, features) if place is not None]
    bits = bytearray(_BITS // 8)
    for place in taken:
        bits[place >> 3] |= 1 << (place & 7)
    number = int.from_bytes(bits, "little")
    return number, number.bit_count() + len(features) - len(taken)

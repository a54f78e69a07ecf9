"""Ways to spoil a sound input. `FUZZ=100` tries a hundred times as many."""

import copy
import os
import random

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

FUZZ = int(os.environ.get("FUZZ", "1"))


def examples(number):
    return settings(max_examples=number * FUZZ, suppress_health_check=list(HealthCheck))


def some_of(cases, number):
    """For cases that each cost a request, and that are few enough for a long run to try them all."""
    return random.Random(0).sample(cases, min(number * FUZZ, len(cases)))


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def places(value, path=()):
    """The path to everything within a JSON value."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


def at(value, path):
    return at(value[path[0]], path[1:]) if path else value


def replaced(value, path, other):
    value = copy.deepcopy(value)
    at(value, path[:-1])[path[-1]] = other
    return value


_ODD_TEXTS = [
    "",
    " ",
    "\n",
    "-x",
    "a\0b",
    "\ud800",
    "é😀\u202e\x1b[2J",
    "{%s}[*",
    "a" * 300,
    "a/" * 500,
    "a/" * 1500,
    "a" * 200_000,
]
_ODD_NUMBERS = [0, -1, 2**31, 2**63 - 1, -(2**63), 10**30, 1e308, -0.5, float("nan")]
_ODD_SHAPES = [None, True, [], {}, nested(300)]


def odd_values_for(value):
    """Mostly of its own type, since any other is refused before our code sees it."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, list):
        return [value * 2, value * 300, *_ODD_SHAPES]
    if isinstance(value, dict):
        return [value | {"extra": nested(600)}, *_ODD_SHAPES]
    return [*(_ODD_NUMBERS if isinstance(value, int | float) else _ODD_TEXTS), None]


def spoilings(value):
    """Each place within a JSON value, with each odd value for it."""
    return [(path, odd) for path in places(value) for odd in odd_values_for(at(value, path))]


@st.composite
def spliced(draw, samples, pieces):
    """One of the samples, with stretches of it cut out, and the pieces or runs of them put in."""
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 5))):
        start, length = draw(st.integers(0, len(text))), draw(st.sampled_from([0, 0, 1, 3, 30]))
        piece = draw(st.sampled_from(pieces)) * draw(st.sampled_from([1, 1, 1, 0, 2, 5, 1200]))
        text = text[:start] + piece + text[start + length :]
    return text

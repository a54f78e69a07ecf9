"""The patterns that tie a rule to files: `*`, `**`, `{a,b}` and a leading `!`, read much as git reads them."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from sessions.tools.guidance.sources import PassedOverError

_BETWEEN_COMMAS = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,])+")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_MAX_PATTERNS = 1000
_MAX_CHARACTERS = 1000  # of one


def split(values: Iterable[str]) -> tuple[str, ...]:
    """Cursor writes several on one line. Brackets and quotes are left on a list that was not YAML."""
    bare = (value[1:-1] if value.startswith("[") and value.endswith("]") else value for value in map(str.strip, values))
    patterns = [each.strip().strip("\"'") for value in bare for each in _BETWEEN_COMMAS.findall(value)]
    if any(len(pattern) > _MAX_CHARACTERS for pattern in patterns):
        raise PassedOverError(f"has a pattern of over {_MAX_CHARACTERS:,} characters. Write several shorter ones.")
    return tuple(pattern for pattern in patterns if pattern not in ("", "[", "]"))


def matches(patterns: Sequence[str], path: str) -> bool:
    matched = False
    for pattern in patterns:
        if any(_matches(each, path.split("/")) for each in alternatives(pattern.removeprefix("!"))):
            matched = not pattern.startswith("!")
    return matched


def alternatives(pattern: str) -> list[str]:
    waiting, done = [pattern], list[str]()
    while waiting and len(done) < _MAX_PATTERNS:
        if choice := _CHOICE.search(each := waiting.pop()):
            waiting += [each[: choice.start()] + word.strip() + each[choice.end() :] for word in choice[1].split(",")]
        else:
            done.append(each)
    return done


def _matches(pattern: str, names: list[str]) -> bool:
    """One with no folder in it matches at any depth, and one that matches a folder matches all below it."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    reached = {0} if "/" in pattern.rstrip("/") else set(range(len(names)))
    for part in parts:
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:  # a folder may be called `[id]`, as in Next.js
            plain = part.replace("\\", "")
            reached = {
                at + 1 for at in reached if at < len(names) and (names[at] == plain or fnmatchcase(names[at], part))
            }
    return bool(reached)

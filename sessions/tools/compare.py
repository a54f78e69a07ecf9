"""Comparing texts in bounded time, since difflib is quadratic at best."""

import difflib
import re

from goals.folding import normalised
from sessions.text import head_and_tail

_CONTEXT = 3
_MAX_LINES, _MAX_CHARACTERS = 3_000, 100_000
_NUMBERED = re.compile(r"^\d+\t", re.MULTILINE)


def unified_hunks(before: str, after: str) -> str:
    """The hunks of a unified diff. A vast change has none: the task's own diff still shows it."""
    old, new = (re.findall(r".*\n|.+", text) for text in (before, after))
    head = max(_shared_start(old, new) - _CONTEXT, 0)
    tail = max(_shared_start(old[head:][::-1], new[head:][::-1]) - 2 * _CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > _MAX_LINES**2:
        return ""
    lines = [
        re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + head), line) if line.startswith("@@") else line
        for line in list(difflib.unified_diff(old, new, n=_CONTEXT))[2:]
    ]
    return head_and_tail("".join(line.removesuffix("\n") + "\n" for line in lines), _MAX_CHARACTERS)


def _shared_start(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (one, other) in pairs if one != other), min(len(old), len(new)))


def nearest(old: str, text: str) -> str:
    """The passage that the model most likely meant."""
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    if any(map(_NUMBERED.match, wanted)) and (bare := _NUMBERED.sub("", old)).strip() and bare in text:
        return "It is there without the line numbers, which are no part of the file. Leave them out."
    keys, wanted_keys = ([line.strip()[:200] for line in some] for some in (lines, wanted))
    anchor = max(wanted_keys, key=len)
    alike = difflib.get_close_matches(anchor, list(dict.fromkeys(keys))[:20_000], cutoff=0.5)
    starts = [max(number - wanted_keys.index(anchor), 0) for number, key in enumerate(keys) if key in alike]
    if not starts:
        return "Nothing in it comes close. Read the file again."

    def likeness(start: int) -> tuple[int, float]:
        passage = keys[start : start + len(wanted)]
        similar = difflib.SequenceMatcher(None, "".join(passage), "".join(wanted_keys)).quick_ratio()
        return len(set(passage) & set(wanted_keys)), similar

    start = max(starts[:200], key=likeness)
    passage = "\n".join(lines[start : start + len(wanted)])
    return f"The nearest text starts at line {start + 1}:\n{head_and_tail(passage, 3000)}{_hidden_in(passage, old)}"


def _hidden_in(passage: str, old: str) -> str:
    """Names a difference that cannot be seen, such as a tab, a no-break space or a decomposed accent."""
    found, wanted = (normalised(text).split() for text in (passage, old))
    pairs = zip(passage.split("\n"), old.strip("\n").split("\n"), strict=False)
    line = next((line for line, other in pairs if line != other), None) if found == wanted else None
    return "" if line is None else f"\n[It differs only in spaces or Unicode form, first here: {line[:200]!a}]"

"""Ids, titles and branch names, made at once from the prompt."""

import re
import secrets
import unicodedata
from collections.abc import Sequence

from sessions.supervisor.core.registry import TaskRegistry
from sessions.text import one_line

MAX_TITLE = 64
_MAX_SLUG = 32
_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # without the look-alikes
ID_PATTERN = re.compile(f"[{_ALPHABET[8:]}][{_ALPHABET}]{{3}}")
_FILLER = frozenset({"a", "an", "the", "please", "to", "of", "for", "in", "on", "and", "that", "with", "so", "it"})


def new_task_id(tasks: TaskRegistry) -> str:
    while True:
        # A letter first, so that no id reads as a number.
        task_id = secrets.choice(_ALPHABET[8:]) + "".join(secrets.choice(_ALPHABET) for _ in range(3))
        if tasks.claim(task_id):
            return task_id


def new_task_ids(tasks: TaskRegistry, number: int) -> list[str]:
    return [new_task_id(tasks) for _ in range(number)]


def title_for(prompt: str, attached: Sequence[str] = ()) -> str:
    """The prompt's first line, cut at a word where it is long. It lands in a commit, so dropped paths are left out."""
    for path in attached:
        prompt = re.sub(_however_quoted(path), "", prompt)
    lines = (one_line(line.lstrip("# "), MAX_TITLE * 2) for line in prompt.splitlines())
    line = next(filter(None, lines), "Untitled")
    if len(line) <= MAX_TITLE:
        return line
    cut = line[: MAX_TITLE - 1]
    return (cut.rpartition(" ")[0] if " " in cut[MAX_TITLE // 2 :] else cut).rstrip(",;:") + "…"


def _however_quoted(path: str) -> str:
    letters = (r"(?:\\?\s|%20)" if letter.isspace() else rf"\\?{re.escape(letter)}" for letter in path)
    return rf"""['"]?(?:file://)?{"".join(letters)}['"]?""" if path.startswith("/") else "(?!)"


def slug_for(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower().replace("'", "")
    slug = "-".join(word for word in re.findall(r"[a-z0-9]+", plain) if word not in _FILLER)
    if len(slug) > _MAX_SLUG:
        slug = slug[: _MAX_SLUG + 1].rpartition("-")[0] or slug[:_MAX_SLUG]
    return slug or "task"


def branch_for(title: str, task_id: str) -> str:
    return f"agent/{slug_for(title)}-{task_id}"

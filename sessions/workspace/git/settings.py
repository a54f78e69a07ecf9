"""Git's config, as one folder sees it."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sessions.workspace.git.gateway import Git


class GitSetting(NamedTuple):
    key: str
    value: str
    file: Path | None  # None if it came from the command line or the environment


def read(git: Git) -> tuple[GitSetting, ...]:
    """In order: the last value of a key is the one that counts."""
    words = git.paths("config", "--list", "--show-origin")
    found = []
    for origin, entry in zip(words[::2], words[1::2], strict=True):
        (kind, _, name), (key, _, value) = origin.partition(":"), entry.partition("\n")
        found.append(GitSetting(key, value, git.folder / name if kind == "file" else None))
    return tuple(found)


def values(config: Iterable[GitSetting], section: str, name: str) -> list[str]:
    """Of `section.name`, and of `section.ANY.name`."""
    return [each.value for each in config if each.key.startswith(f"{section}.") and each.key.endswith(f".{name}")]


def as_text(entries: Iterable[tuple[str, str]]) -> str:
    """A config file with these keys and values."""
    lines = []
    for key, value in entries:
        section, *middle, name = key.split(".")
        heading = f"{section} {_quoted('.'.join(middle))}" if middle else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

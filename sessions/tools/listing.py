"""A list of files that fits, and still shows the whole layout."""

from collections import defaultdict
from collections.abc import Sequence

from sessions.text import count


def outline(paths: Sequence[str], room: int) -> list[str]:
    """Folders are opened from the top down while there are lines to spare. Each of the others takes one line."""
    shown = _entries("", paths)
    waiting = [name for name in shown if name.endswith("/")]
    while waiting:
        inside = {folder: _entries(folder, shown[folder]) for folder in waiting}
        waiting = []
        for folder, entries in sorted(inside.items(), key=lambda pair: len(pair[1])):
            if len(entries) == 1 or len(shown) + len(entries) - 1 <= room:
                del shown[folder]
                shown |= entries
                waiting += [name for name in entries if name.endswith("/")]
    return [f"{name} ({count(len(shown[name]), 'file')})" if name.endswith("/") else name for name in sorted(shown)]


def _entries(folder: str, paths: Sequence[str]) -> dict[str, list[str]]:
    """Each file and folder that is right inside it, with the paths that it stands for."""
    entries = defaultdict(list)
    for path in paths:
        name, slash, _ = path.removeprefix(folder).partition("/")
        entries[folder + name + slash].append(path)
    return dict(entries)

"""Conflict markers that were left in files."""

import re
from collections.abc import Iterable

from sessions.workspace.git.gateway import Git

_MARKER_LINES = "-G^(<{7}|>{7})"


def suspect_steps(git: Git, steps: Iterable[tuple[str, str]]) -> set[str]:
    """Of pairs of commits, the later of each that adds or removes a line like a marker. It takes one process."""
    lines = "".join(f"{after} {before}\n" for before, after in steps)
    return set(git("diff-tree", "--stdin", "-r", "--no-patch", "--no-abbrev", _MARKER_LINES, stdin=lines).split())


def marked_files(git: Git, old: str, new: str) -> list[str]:
    """The files that have more conflict markers in the tree `new` than in `old`.

    As with git itself, a file that holds markers on purpose says so with the `conflict-marker-size` attribute.
    """
    suspects = git.paths("diff-tree", "-r", "-M", "--name-status", "--diff-filter=d", _MARKER_LINES, old, new)
    found, words = [], iter(suspects)
    for status in words:
        old_path = next(words)
        path = next(words) if status.startswith("R") else old_path
        size = git.paths("check-attr", "conflict-marker-size", "--", path)[2]
        width = size if size.isdigit() else 7
        marker = re.compile(rf"^(<{{{width}}}|>{{{width}}})(\s|$)", re.MULTILINE)
        before, after = (git.attempt("cat-file", "blob", blob).out for blob in (f"{old}:{old_path}", f"{new}:{path}"))
        if len(marker.findall(after)) > len(marker.findall(before)):
            found.append(path)
    return found

"""Whether two edits of one file conflict, told from their hunks. Each edit is read once, however many it meets."""

from typing import NamedTuple

from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import ABSENT, Difference

_REGULAR = ("100644", "100755")
_OWN_RULES = r"^merge\.(default|renormalize|(text|union)\.driver)$"
# The hunks that a merge sees. With no lines of context, git would cut off the common end first, and find others.
_DIFF = ("diff-tree", "-r", "-U1", "--histogram", "--no-indent-heuristic", "--no-renames")


class ChangedLines(NamedTuple):
    start: int  # the old lines that it replaces, counted from 0
    end: int
    lines: tuple[str, ...]  # the new ones


def drivers(git: Git, paths: list[str]) -> dict[str, str]:
    """How git merges each path, "text" or "union". Those that it merges in any other way are left out."""
    if not paths or git.attempt("config", "--get-regexp", _OWN_RULES).out:
        return {}
    values = git.paths("check-attr", "--stdin", "merge", "diff", stdin="".join(f"{path}\0" for path in paths))[2::3]
    return {
        path: "union" if merge == "union" else "text"
        for path, merge, diff in zip(paths, values[::2], values[1::2], strict=True)
        if merge in ("unspecified", "set", "text", "union") and diff != "set"  # which would hide that it is binary
    }


def hunks_of(git: Git, base: str, commit: str, change: Difference) -> tuple[ChangedLines, ...] | None:
    """None unless it edits or adds a text file."""
    if change.new_mode not in _REGULAR or change.old_mode not in (change.new_mode, ABSENT):
        return None
    hunks: list[ChangedLines] = []
    for part in git(*_DIFF, base, commit, "--", f":(top,literal){change.path}").split("\n@@ -")[1:]:
        header, *lines = part.split("\n")
        first, _, length = header.partition(" ")[0].partition(",")
        hunks += _runs(int(first) - (length != "0"), lines)
    return tuple(hunks) or None


def collide(ours: tuple[ChangedLines, ...], theirs: tuple[ChangedLines, ...]) -> bool:
    """Git's rule, under the diff3 style: hunks that overlap or touch conflict, unless they are the same."""
    here = there = 0
    while here < len(ours) and there < len(theirs):
        one, other = ours[here], theirs[there]
        if one.end < other.start:
            here += 1
        elif other.end < one.start:
            there += 1
        elif one == other:
            here, there = here + 1, there + 1
        else:
            return True
    return False


def _runs(at: int, lines: list[str]) -> list[ChangedLines]:
    """Each run of changed lines, between lines of context."""
    runs, start = [], at
    new: list[str] = []
    for before, line in zip(["", *lines], [*lines, ""], strict=True):
        if line.startswith("-"):
            at += 1
        elif line.startswith("+") or (line.startswith("\\") and before.startswith("+")):  # "No newline at end of file"
            new.append(line)
        elif not line.startswith("\\"):
            if new or at > start:
                runs.append(ChangedLines(start, at, tuple(new)))
            start, at, new = at + 1, at + 1, []
    return runs

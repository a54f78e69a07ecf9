"""direnv and mise trust a folder by its path. Where the user trusts the checkout, its worktree is trusted too."""

import filecmp
import re

from sessions.workspace.worktree.asking import ask
from sessions.workspace.worktree.worktree import Worktree

_MISE_FILES = ("mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml")


def extend(worktree: Worktree) -> None:
    checkout, env = worktree.checkout, worktree.gateway.env
    theirs, ours = checkout / ".envrc", worktree.path / ".envrc"
    # direnv's approval is of the content too, so it lapses when the agent edits the file.
    same = theirs.is_file() and ours.is_file() and filecmp.cmp(theirs, ours, shallow=False)
    if same and re.search(r"Found RC allowed (true|0)", ask(checkout, env, "direnv", "status") or ""):
        ask(checkout, env, "direnv", "allow", str(ours))
    uses_mise = any((checkout / name).is_file() for name in _MISE_FILES)
    answer = ask(checkout, env, "mise", "trust", "--show") if uses_mise else None
    worktree.provide(mise_trusted=answer is not None and "untrusted" not in answer)

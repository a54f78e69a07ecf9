"""Whose turn it is to follow, when a branch differs between here and the host; and what to do if it is neither's.

The commit that both last had tells an amended commit, which goes to the host, from a landing, which has to arrive.
"""

import shlex
from collections import Counter
from typing import Literal, NamedTuple

from sessions.hosting.link.traffic import FETCHED
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, is_ancestor

Parted = Literal["host had more", "host lost commits", "user rewrote", "both added"]
WhoseTurn = Literal["level", "send", "follow"] | Parted


class BothEnds(NamedTuple):
    branch: str
    ours: str
    agreed: str | None  # None for one that has never been shared
    theirs: str | None


def turn(git: Git, sides: BothEnds) -> WhoseTurn:
    _, ours, agreed, theirs = sides
    if theirs == ours:
        return "level"
    if theirs is None or theirs == agreed:
        return "send"
    has_theirs = is_ancestor(git, theirs, ours)
    if agreed is None:
        return "send" if has_theirs else "host had more"
    kept = is_ancestor(git, agreed, ours)
    if not is_ancestor(git, agreed, theirs):
        return "send" if has_theirs and not kept else "host lost commits"
    if has_theirs or _has_copies(git, ours, agreed, theirs):
        return "send"
    if not kept:  # so a commit that the user has dropped does not come back beneath a landing
        return "user rewrote"
    return "follow" if is_ancestor(git, ours, theirs) else "both added"


def advice(git: Git, sides: BothEnds, parted: Parted, host: str) -> str:
    name, ours, agreed, theirs = sides
    fetched, branch, base = _as_typed(name), shlex.quote(name), (agreed or "")[:12]
    instead = f"Or replace the host's with yours: `agent-view host push {branch}`."
    if parted == "host lost commits":
        drop = f"git rebase --onto {fetched} {base} {branch}"
        return f"{name} has lost commits on {host}. To drop them here too: `{drop}`. {instead}"
    if parted == "user rewrote":
        pick = f"git cherry-pick --no-merges {base}..{fetched}"
        return f"You rewrote {name}, and work landed on the old one on {host}. On yours, run `{pick}`. {instead}"
    # A rebase would rewrite commits that others have.
    pushed = any(ref.startswith("refs/remotes/") for ref in refs_with(git, str(theirs), ours))
    take = f"On {name}, run `git merge {fetched}`." if pushed else f"Run `git rebase {fetched} {branch}`."
    if parted == "host had more":
        return f"{host} has a {name} with commits that yours lacks. {take} {instead}"
    return f"{name} has new commits both here and on {host}. {take}"


def advice_on_deleted(name: str, host: str) -> str:
    restore = f"git branch --no-track {shlex.quote(name)} {_as_typed(name)}"
    return f"You have deleted {name}, and work has landed on it on {host}. To get it: `{restore}`."


def refs_with(git: Git, before: str, after: str) -> list[str]:
    """The user's branches, remotes' branches and tags that have any of these commits."""
    if not (commits := git("rev-list", "--first-parent", f"{before}..{after}").split()):
        return []
    found = git("for-each-ref", "--format=%(refname)", "--contains", commits[-1], HEADS, "refs/remotes", "refs/tags")
    return [ref for ref in found.split() if not ref.startswith(FETCHED)]


def _has_copies(git: Git, ours: str, agreed: str, theirs: str) -> bool:
    """Whether the user has picked each of the host's new commits. A copy keeps its author, date and subject."""

    def marks(span: str) -> Counter[str]:
        return Counter(git("rev-list", "--no-merges", "--no-commit-header", "--format=%ae %at %s", span).splitlines())

    return bool(landed := marks(f"{agreed}..{theirs}")) and landed <= marks(f"{theirs}..{ours}")


def _as_typed(name: str) -> str:
    return shlex.quote(f"{FETCHED}{name}".removeprefix("refs/remotes/"))

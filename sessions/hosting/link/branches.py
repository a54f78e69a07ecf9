"""Keeps the user's branches in step with the host's. Neither side's new commits are ever dropped.

For each branch, a private ref has the commit that both last had. That tells whose turn it is to follow, so an amended
commit goes to the host, and a landing that has yet to arrive is never overwritten by it.
"""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from sessions.errors import AgentViewError, LinkDownError
from sessions.home import Home
from sessions.hosting import errands
from sessions.hosting.branch import target_in
from sessions.hosting.link.traffic import FETCHED, Traffic
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, Checkout, is_ancestor
from sessions.workspace.merging.target import Target, TargetMovedError

_AGREED = "refs/agent-view-host/agreed/"


class Tips(NamedTuple):
    ours: str | None
    agreed: str | None


class Held(NamedTuple):
    """Why a branch is not in step."""

    text: str
    lacks_ours: bool  # the host lacks commits of the user's, so no task should start from it or land on it


class Branches:
    def __init__(self, git: Git, checkout: Checkout, home: Home) -> None:
        self._git, self._checkout, self._home = git, checkout, home
        self.held: dict[str, Held] = {}
        self.taken_back: set[tuple[str, str]] = set()  # the steps back that the user has asked for

    def target(self, branch: str) -> Target:
        return target_in(self._git, self._checkout, branch, self._home)

    def tips(self, named: Iterable[str] = ()) -> dict[str, Tips]:
        """Of the branches that have been shared, and of those of the named ones that the user has."""
        lines = self._git("for-each-ref", "--format=%(refname) %(objectname)", HEADS, _AGREED).splitlines()
        refs = dict(line.split(" ") for line in lines)
        names = [ref.removeprefix(_AGREED) for ref in refs if ref.startswith(_AGREED)]
        names = [name.replace("%2F", "/").replace("%25", "%") for name in names]
        names += [name for name in named if HEADS + name in refs]
        return {name: Tips(refs.get(HEADS + name), refs.get(_agreed(name))) for name in names}

    def level(self, traffic: Traffic, tips: dict[str, Tips], theirs: dict[str, str]) -> None:
        """Whichever side is behind follows the other."""
        for name, (ours, agreed) in tips.items():
            if held := self._level(traffic, name, ours, agreed, theirs.get(name)):
                self.held[name] = held
            else:
                self.held.pop(name, None)

    def is_shared(self, branch: str, before: str, after: str) -> bool:
        """Whether another branch, tag or remote of the user's has any of these commits."""
        first = self._git("rev-list", "--first-parent", f"{before}..{after}").split()[-1]
        found = self._git(
            "for-each-ref", "--format=%(refname)", "--contains", first, HEADS, "refs/remotes", "refs/tags"
        )
        return any(ref != HEADS + branch and not ref.startswith(FETCHED) for ref in found.split())

    def forget(self) -> None:
        """What was fetched of a branch that is held stays, as the only copy here."""
        refs = self._git("for-each-ref", "--format=%(refname)", _AGREED).split()
        self._git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))

    def _level(
        self, traffic: Traffic, name: str, ours: str | None, agreed: str | None, theirs: str | None
    ) -> Held | None:
        host = traffic.tunnel.destination
        try:
            if theirs not in (None, ours, agreed) and self._git.resolve(FETCHED + name) != [theirs]:
                theirs = traffic.fetch(name)
            if ours is None:
                return None if theirs in (None, agreed) else _deleted(name, host)
            if theirs and theirs != ours and self._is_ahead(name, theirs, ours, agreed):
                return self._follow(traffic, name, ours, theirs)
            if theirs not in (None, ours, agreed) and theirs and not self._has_all_of(theirs, ours, agreed):
                return self._diverged(name, host, ours, agreed, theirs)
            if theirs != ours:
                traffic.send(ours)
                traffic.tunnel.ask(errands.MoveBranch(traffic.path, name, theirs, ours))
            if agreed != ours or name in self.held:
                self._agree(name, ours)
        except LinkDownError:
            raise
        except AgentViewError as error:
            return Held(f"{name} is not in step with {host}. {error}", lacks_ours=ours != agreed)
        return None

    def _is_ahead(self, name: str, theirs: str, ours: str, agreed: str | None) -> bool:
        if theirs == agreed:
            return False
        if ours == agreed and (ours, theirs) in self.taken_back:
            return not self.is_shared(name, theirs, ours)
        # A commit that the user has dropped must not come back beneath a landing.
        return is_ancestor(self._git, ours, theirs) and (not agreed or is_ancestor(self._git, agreed, ours))

    def _has_all_of(self, theirs: str, ours: str, agreed: str | None) -> bool:
        """Whether the user has taken over what happened on the host, by a merge or a rebase."""
        added_to = not agreed or is_ancestor(self._git, agreed, theirs)
        if is_ancestor(self._git, theirs, ours):
            return added_to or not is_ancestor(self._git, str(agreed), ours)
        if not (agreed and added_to) or self._git("rev-list", "--merges", f"{agreed}..{theirs}"):
            return False
        return all(line.startswith("-") for line in self._git("cherry", ours, theirs, agreed).splitlines())

    def _follow(self, traffic: Traffic, name: str, ours: str, theirs: str) -> Held | None:
        host = traffic.tunnel.destination
        try:
            traffic.fetch_large_files(ours, theirs)
            self.target(name).move(ours, theirs, f"agent-view: from {host}")
        except TargetMovedError:
            return Held(f"{name} moved while work from {host} was on its way. Try again.", lacks_ours=True)
        except LinkDownError:
            raise
        except AgentViewError as error:
            cause = str(error).replace("Commit it or move it aside, then try again.", "Move it aside, or stash it.")
            return Held(f"{name} has moved on {host}, and yours will follow when it can. {cause}", lacks_ours=False)
        self._agree(name, theirs)
        self.taken_back.discard((ours, theirs))
        return None

    def _agree(self, name: str, commit: str) -> None:
        self._git("update-ref", _agreed(name), commit)
        self._git.attempt("update-ref", "-d", FETCHED + name)

    def _diverged(self, name: str, host: str, ours: str, agreed: str | None, theirs: str) -> Held:
        fetched, branch = shlex.quote(f"{FETCHED}{name}".removeprefix("refs/remotes/")), shlex.quote(name)
        if agreed and not is_ancestor(self._git, agreed, theirs):
            text = (
                f"{name} has lost commits on {host}. To drop them here too: `git rebase --onto {fetched} {agreed[:12]} "
                f"{branch}`. To send them again, remove the host and add it again."
            )
        elif agreed and not is_ancestor(self._git, agreed, ours):
            text = (
                f"You have rewritten {name}, and work has landed on the old one on {host}. "
                f"Take it over, on {name}, with `git cherry-pick {agreed[:12]}..{fetched}`."
            )
        else:
            text = f"{name} has new commits both here and on {host}. Put yours on top: `git rebase {fetched} {branch}`."
        return Held(text, lacks_ours=True)


def _agreed(branch: str) -> str:
    """With no slash, since the ref of a deleted `a` would be in the way of a later `a/b`."""
    return _AGREED + branch.replace("%", "%25").replace("/", "%2F")


def _deleted(name: str, host: str) -> Held:
    restore = shlex.join(["git", "branch", "--no-track", name, f"{FETCHED}{name}".removeprefix("refs/remotes/")])
    return Held(f"You have deleted {name}, and work has landed on it on {host}. To get it: `{restore}`.", False)

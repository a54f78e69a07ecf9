"""Keeps the user's branches in step with the host's. Neither side's new commits are dropped unless the user says so."""

from collections.abc import Iterable
from typing import NamedTuple

from sessions.errors import AgentViewError, LinkDownError
from sessions.home import Home
from sessions.hosting import errands
from sessions.hosting.link import comparing
from sessions.hosting.link.comparing import BothEnds
from sessions.hosting.link.traffic import FETCHED, Traffic
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, Checkout, in_the_way
from sessions.workspace.merging.target import Target, TargetMovedError

_AGREED = "refs/agent-view-host/agreed/"  # the commit that both sides last had
_REPLACED = "refs/agent-view-host/replaced/"  # what `overwrite` took off the host


class Tips(NamedTuple):
    ours: str | None
    agreed: str | None


class Held(NamedTuple):
    """Why a branch is not in step."""

    text: str
    blocks: bool = True  # no task should start from it


class Branches:
    def __init__(self, git: Git, checkout: Checkout, home: Home) -> None:
        self._git, self._checkout, self._home = git, checkout, home
        self.held: dict[str, Held] = {}
        self.of_tasks: frozenset[str] = frozenset()  # on the host. A namesake here is never shared.
        self.taken_back: set[tuple[str, str]] = set()  # the steps back that the user has asked for

    def target(self, branch: str) -> Target:
        return Target(self._git, self._checkout.root, self._checkout.git_dir, branch, self._home)

    def tips(self, named: Iterable[str] = ()) -> dict[str, Tips]:
        """Of the branches that have been shared, and of those of the named ones that the user has."""
        lines = self._git("for-each-ref", "--format=%(refname) %(objectname)", HEADS, _AGREED).splitlines()
        refs = dict(line.split(" ") for line in lines)
        shared = [ref.removeprefix(_AGREED) for ref in refs if ref.startswith(_AGREED)]
        names = [name.replace("%2F", "/").replace("%25", "%") for name in shared]
        names += [name for name in (*named, *self.held) if HEADS + name in refs]
        return {name: Tips(refs.get(HEADS + name), refs.get(_agreed(name))) for name in names}

    def level(self, traffic: Traffic, tips: dict[str, Tips], standing: errands.HostsBranches) -> None:
        """Whichever side is behind follows the other."""
        self.of_tasks, held = frozenset(standing.of_tasks), {}
        wanted = [name for name, (ours, _) in tips.items() if ours]
        for name, (ours, agreed) in sorted(tips.items(), key=lambda entry: bool(entry[1].ours)):
            theirs = standing.tips.get(name)
            try:
                if name in self.of_tasks:
                    continue
                if theirs not in (None, ours, agreed) and self._git.resolve(FETCHED + name) != [theirs]:
                    theirs = traffic.fetch(name)
                if ours:
                    found = self._level(traffic, BothEnds(name, ours, agreed, theirs))
                else:
                    found = self._level_deleted(traffic, name, agreed, theirs, wanted)
            except LinkDownError:
                raise
            except AgentViewError as error:
                found = Held(f"{name} is not in step with {traffic.tunnel.destination}. {error}", ours != agreed)
            if found:
                held[name] = found
        self.held = held

    def overwrite(self, traffic: Traffic, name: str) -> None:
        """Have the next levelling send the user's branch, in place of the host's as it was last seen."""
        if name not in self.held:
            raise AgentViewError(f"{name} is not held back from {traffic.tunnel.destination}. See `host status`.")
        (seen,) = self._git.resolve(FETCHED + name)
        if seen:
            self._git("update-ref", _REPLACED + seen, seen)
            self._git("update-ref", _agreed(name), seen)

    def is_shared(self, branch: str, before: str, after: str) -> bool:
        """Whether another branch, tag or remote of the user's has any of these commits."""
        return bool(set(comparing.refs_with(self._git, before, after)) - {HEADS + branch})

    def forget(self) -> None:
        """What was fetched of a branch that is held stays, as the only copy here."""
        refs = self._git("for-each-ref", "--format=%(refname)", _AGREED).split()
        self._git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))

    def _level(self, traffic: Traffic, sides: BothEnds) -> Held | None:
        name, ours, agreed, theirs = sides
        asked_for = theirs and ours == agreed and (ours, theirs) in self.taken_back
        turn = (
            "follow" if asked_for and not self.is_shared(name, str(theirs), ours) else comparing.turn(self._git, sides)
        )
        if turn == "follow":
            return self._follow(traffic, name, ours, str(theirs))
        if turn == "send":
            traffic.send(ours)
            traffic.tunnel.ask(errands.MoveBranch(traffic.path, name, theirs, ours))
        elif turn != "level":
            return Held(comparing.advice(self._git, sides, turn, traffic.tunnel.destination))
        if agreed != ours or name in self.held:
            self._agree(name, ours)
        return None

    def _level_deleted(
        self, traffic: Traffic, name: str, agreed: str | None, theirs: str | None, wanted: list[str]
    ) -> Held | None:
        """The host keeps such a branch, unless its name is in the way, as `fix` is of `fix/login`."""
        if theirs and theirs != agreed:
            return Held(comparing.advice_on_deleted(name, traffic.tunnel.destination), blocks=False)
        if theirs and in_the_way(name, wanted):
            traffic.tunnel.ask(errands.DropBranch(traffic.path, name, theirs))
        return None

    def _follow(self, traffic: Traffic, name: str, ours: str, theirs: str) -> Held | None:
        host = traffic.tunnel.destination
        try:
            traffic.fetch_large_files(ours, theirs)
            self.target(name).move(ours, theirs, f"agent-view: from {host}")
        except TargetMovedError:
            return Held(f"{name} moved while work from {host} was on its way. Try again.")
        except LinkDownError:
            raise
        except AgentViewError as error:
            return Held(f"{name} has moved on {host}, and yours will follow when it can. {error}", blocks=False)
        self._agree(name, theirs)
        self.taken_back.discard((ours, theirs))
        return None

    def _agree(self, name: str, commit: str) -> None:
        self._git("update-ref", _agreed(name), commit)
        self._git.attempt("update-ref", "-d", FETCHED + name)


def _agreed(branch: str) -> str:
    """With no slash, since the ref of a deleted `a` would be in the way of a later `a/b`."""
    return _AGREED + branch.replace("%", "%25").replace("/", "%2F")

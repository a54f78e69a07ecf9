"""Commits on their way to the host and back, with their LFS objects. No branch moves here."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.hosting import errands
from sessions.hosting.habits import uses_filter
from sessions.hosting.link import copying
from sessions.hosting.link.tunnel import Tunnel
from sessions.workspace.git.gateway import Git, GitError, Result
from sessions.workspace.git.repository import HEADS

FETCHED = "refs/remotes/agent-view-host/"  # a branch of the host's, until the user's has followed it
_SENT = "refs/agent-view-host/sent"
_QUIETLY = ("--recurse-submodules=no", "--no-progress")


@dataclass(frozen=True)
class Traffic:
    tunnel: Tunnel
    git: Git  # in the user's checkout, without hooks
    git_dir: Path
    path: str  # on the host

    def send(self, commit: str, ref: str = _SENT) -> None:
        """Tags go along, since builds take their version from them. One that differs there is left as it is."""
        how = ("--porcelain", "--no-verify", "--no-signed", *_QUIETLY)
        result = self._reach("push", "receive-pack", how, f"+{commit}:{ref}", "refs/tags/*:refs/tags/*")
        if not any(f":{ref}\t" in line and not line.startswith("!") for line in result.out.splitlines()):
            raise self._failure("push", result)
        if names := self._large_files([commit]):
            objects = self.git_dir / "lfs/objects"
            theirs = self.tunnel.ask(errands.MeasureLargeFiles(self.path, names))
            ours = {name: (objects / name).stat().st_size for name in names if (objects / name).exists()}
            if lacking := [name for name, size in ours.items() if theirs.get(name) != size]:
                copying.upload(self.tunnel, objects, f"{self.path}/.git/lfs/objects", lacking)

    def fetch(self, branch: str) -> str:
        """Returns the branch's commit there."""
        how = ("--no-tags", "--no-prune", "--no-write-fetch-head", *_QUIETLY)
        if (result := self._reach("fetch", "upload-pack", how, f"+{HEADS}{branch}:{FETCHED}{branch}")).status:
            raise self._failure("fetch", result)
        return self.git("rev-parse", FETCHED + branch)

    def fetch_large_files(self, before: str, after: str) -> None:
        objects = self.git_dir / "lfs/objects"
        names = self._large_files([after, *self.git("rev-list", f"{before}..{after}").split()[1:]])
        lacking = tuple(name for name in names if not (objects / name).exists())
        if lacking and (theirs := self.tunnel.ask(errands.MeasureLargeFiles(self.path, lacking))):
            copying.download(self.tunnel, f"{self.path}/.git/lfs/objects", objects, list(theirs))

    def _large_files(self, commits: list[str]) -> tuple[str, ...]:
        if not uses_filter(self.git, "lfs", commits[0]):
            return ()
        listings = (self.git.attempt("lfs", "ls-files", "--long", commit).out for commit in commits)
        found = {line[:64] for listing in listings for line in listing.splitlines()}
        return tuple(f"{oid[:2]}/{oid[2:4]}/{oid}" for oid in sorted(found))

    def _reach(self, verb: str, server: str, options: tuple[str, ...], *refs: str) -> Result:
        """Git takes the host for a folder, and our `ssh` for the program that serves it."""
        self.tunnel.require_open()
        line = self.tunnel.line_to_read(f"git -c receive.shallowUpdate=true {server} {shlex.quote(self.path)}")
        git = self.git.using("push.pushOption=", "push.negotiate=false", "protocol.file.allow=always")
        return git.attempt(verb, *options, f"--{server}={line} #", "--", "/agent-view-host", *refs)

    def _failure(self, verb: str, result: Result) -> AgentViewError:
        self.tunnel.confirm_open()
        return AgentViewError(f"Commits could not cross to or from {self.tunnel.destination}. {GitError(verb, result)}")

"""One task's sandbox: how a command is started in it, and why one may have failed there."""

import os
import re
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sessions.config import SandboxConfig
from sessions.errors import AgentViewError
from sessions.task import PORTS_PER_TASK, TEAM_FOLDER_VARIABLE
from sessions.text import listing
from sessions.workspace.execution.environment import command_environment
from sessions.workspace.execution.sandbox import allowlist, overlays
from sessions.workspace.execution.sandbox.bubblewrap import BASE, ISOLATION, OPEN, Programs
from sessions.workspace.execution.sandbox.choice import bubblewrap_here
from sessions.workspace.execution.sandbox.hosts import Proxy
from sessions.workspace.execution.sandbox.mounts import Mounts
from sessions.workspace.execution.sandbox.relay import InnerLoopback
from sessions.workspace.execution.sandbox.repository import Repository
from sessions.workspace.execution.sandbox.variables import confined_variables
from sessions.workspace.execution.sandbox.view import TEMPORARY, View
from sessions.workspace.worktree import trash
from sessions.workspace.worktree.worktree import Worktree

# The codes count only as whole words: ENOTFOUND is in ModuleNotFoundError.
_NO_NETWORK = re.compile(
    r"network is unreachable|could not resolve|name resolution|\b(EAI_AGAIN|ENETUNREACH|ENOTFOUND)\b|dns error"
    r"|failed to establish a new connection|(couldn't|could not|failed to) connect|connection refused|ECONNREFUSED"
    r"|(listen|connect) (EACCES|EPERM)|urlopen error|from versions: none|dial tcp|connect error",
    re.I,
)
_NO_WRITE = re.compile(r"read-only file system|\bEROFS\b", re.I)
_NOT_LISTED = re.compile(r"permission denied|operation not permitted|\b(EACCES|EPERM)\b", re.I)
_OWN_FAILURE = re.compile(r"(bwrap|nsenter): (?!execvp ).*\n?")


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]


class Sandbox:
    def __init__(self, worktree: Worktree, config: SandboxConfig) -> None:
        self._worktree, self.config, self._view = worktree, config, View(worktree, config)
        self._lock = threading.Lock()
        self._lent: overlays.Lent | None = None
        self._proxy: Proxy | None = None

    @cached_property
    def _bubblewrap(self) -> Programs | None:
        return bubblewrap_here(self._worktree.gateway.env)

    @cached_property
    def covers_checkout(self) -> bool:
        """Whether commands find the task's files at the checkout's path. Raises where there can be no sandbox."""
        return bool(self._bubblewrap) and self._view.checkout_can_go and not self._worktree.task.on

    @cached_property
    def root(self) -> Path:
        """Where commands start. Poetry, uv and mise go by the path at which things were installed."""
        provided = self._worktree.provided
        copied = any((self._worktree.path / name / "pyvenv.cfg").exists() for name in provided.private)
        at_home = self.covers_checkout and provided.setup is None and not copied
        return self._worktree.checkout if at_home else self._worktree.path

    @cached_property
    def _repository(self) -> Repository:
        return Repository(self._worktree, covers_checkout=self.covers_checkout)

    @property
    def _shared(self) -> list[Path]:
        return [Path(folder)] if (folder := self._worktree.task.team_folder) else []

    @property
    def in_use(self) -> bool:
        return bool(self._lent or self._proxy)

    def confine(self, argv: Sequence[str], *, team_folder: bool = True) -> Launch:
        """Raises where there can be no sandbox."""
        with self._lock:
            if self.config.hosts and not self.config.network and not self._proxy:
                self._proxy = Proxy(self.config.hosts)
            env = command_environment(self._worktree, self.root) | {"PWD": str(self.root)}
            programs, shared = self._bubblewrap, self._shared if team_folder else []
            start = self._with_bubblewrap(programs, env, shared) if programs else self._with_nono(env, shared)
            return Launch([*start, *argv], env | (self._proxy.variables if self._proxy else {}))

    def let_out(self, argv: Sequence[str]) -> Launch | None:
        """An unconfined command still needs the mounts, if the task's dependencies are in them."""
        with self._lock:
            if not (self._worktree.provided.lent and self._bubblewrap and self.covers_checkout):
                return None
            mounts = Mounts(self._view.own / "empty")
            self._repository.arrange(mounts, self.root, "write")
            entry = self._mounted(self._bubblewrap).namespaces.entry(loopback=False)
            options = [*OPEN, *mounts.options(), "--chdir", str(self.root)]
            env = command_environment(self._worktree, self.root) | {"PWD": str(self.root)}
            return Launch([*entry, self._bubblewrap.bwrap, *options, "--", *argv], env)

    def enclose(self, argv: Sequence[str], *, writable: Sequence[Path], readable: Sequence[Path]) -> list[str] | None:
        """For an outside agent itself: a command's files and those given, with the network. None without bubblewrap."""
        with self._lock:
            if not self._bubblewrap:
                return None
            mounts, lent = self._mounts(self._bubblewrap, [*writable, *self._shared], readable)
            start = [*lent.namespaces.entry(loopback=False), self._bubblewrap.bwrap, *ISOLATION, *BASE]
            return [
                *start,
                *mounts.options(),
                "--setenv",
                "TMPDIR",
                "/tmp",
                "--chdir",
                str(self._worktree.path),
                "--",
                *argv,
            ]

    def loopback(self) -> InnerLoopback | None:
        """For the caller to close. None where commands share the machine's."""
        with self._lock:
            if not self._bubblewrap or self.config.network:
                return None
            return InnerLoopback(self._mounted(self._bubblewrap).namespaces.loopback_entry())

    def borrowed(self, path: Path) -> Path | None:
        """For a path in a lent folder, the file that commands find there."""
        provided = self._worktree.provided
        for source in map(Path, provided.lent):
            place = self._worktree.twin(source)
            mounted = str(source) not in provided.stand_ins and not (place != source and trash.is_filled(place))
            if within := next((top for top in (source, *[place] * mounted) if path.is_relative_to(top)), None):
                layers = (overlays.changes_to(self._worktree, source), source.resolve())
                found = [Path(os.path.realpath(layer / path.relative_to(within))) for layer in layers]
                real = next((file for file in found if file.exists()), found[1])
                if self.covers_checkout and not any(map(real.is_relative_to, map(Path, provided.lent))):
                    real = Path(os.path.realpath(self._worktree.twin(real)))  # a workspace's link
                inside = (*layers, self._worktree.path, *map(Path, provided.lent))
                hidden = any(map(real.is_relative_to, self._view.secrets))
                return real if any(map(real.is_relative_to, inside)) and not hidden else None
        return None

    def temporary(self, path: Path) -> Path | None:
        """For a path in the task's own temporary folder, the file that commands find there."""
        own = (self._view.own / "tmp").resolve()
        shown_at = (own, *TEMPORARY) if self._bubblewrap else (own,)
        if self._worktree.task.on or not (top := next(filter(path.is_relative_to, shown_at), None)):
            return None
        if top != own and any(map(path.is_relative_to, (self._worktree.home.data, self._view.user))):
            return None  # those are mounted over it
        real = Path(os.path.realpath(own / path.relative_to(top)))
        return real if real.is_relative_to(own) else None

    @property
    def limits(self) -> str:
        """What it allows, in words for the model."""
        own = ["/tmp" if self._bubblewrap else "$TMPDIR", *([f"${TEAM_FOLDER_VARIABLE}"] if self._shared else [])]
        folders = ", ".join(["the worktree", *own, *self.config.writable])
        if self.config.network:
            network = "The network is open."
        elif self.config.hosts:
            network = f"They reach only {listing(self.config.hosts, 30)}, by HTTP or HTTPS."
        else:
            network = "There is no network, so nothing can be downloaded or installed from a registry."
        ports = "" if self._bubblewrap or self.config.network else " Servers can bind only $AGENT_VIEW_PORTS."
        return f"Commands run in a sandbox. They can write only to: {folders}. {network}{ports}"

    def explain(self, output: str) -> str | None:
        """What the sandbox may have denied to a command that failed. Raises if the command never ran."""
        if self._bubblewrap and _OWN_FAILURE.fullmatch(output):
            raise AgentViewError(
                f"The sandbox could not start a command ({output.strip()}). Try again, or run `agent-view doctor`."
            )
        if self._proxy and (hosts := self._proxy.refused()):
            return (
                f"The sandbox denied access to {listing(hosts)}. `sandbox.hosts` in config.toml lists what it allows."
            )
        if not self.config.network and _NO_NETWORK.search(output):
            reach = "reaches only `sandbox.hosts`, by HTTP or HTTPS" if self._proxy else "has no network"
            return f"The sandbox {reach}. To allow a host, list it under `sandbox.hosts` in config.toml."
        if _NO_WRITE.search(output) or (not self._bubblewrap and _NOT_LISTED.search(output)):
            return "The sandbox may have blocked this. It lets a command write only to its worktree and $TMPDIR."
        return None

    def close(self) -> None:
        with self._lock:
            if self._proxy:
                self._proxy.close()
            if self._lent:
                self._lent.namespaces.close()
            self._proxy = self._lent = None

    def _with_bubblewrap(self, programs: Programs, env: dict[str, str], writable: Sequence[Path]) -> list[str]:
        mounts, lent = self._mounts(programs, writable)
        env |= confined_variables(self._view, env, cache_is_lent=self._view.own / "cache" in lent.writable)
        env["TMPDIR"] = "/tmp"
        entry = lent.namespaces.entry(loopback=not self.config.network)
        return [*entry, programs.bwrap, *ISOLATION, *BASE, *mounts.options(), "--chdir", str(self.root), "--"]

    def _mounts(
        self, programs: Programs, writable: Sequence[Path], readable: Sequence[Path] = ()
    ) -> tuple[Mounts, overlays.Lent]:
        mounts, lent = self._view.with_mounts(), self._mounted(programs)
        mounts.read(*readable)
        mounts.write(*writable, *(place for place in lent.writable if not place.is_relative_to(self._worktree.path)))
        self._repository.arrange(mounts, self.root, "read")
        return mounts, lent

    def _mounted(self, programs: Programs) -> overlays.Lent:
        if not self._lent:
            self._lent = overlays.mount(programs, self._view, dependencies=self.covers_checkout)
        if self._proxy and not self._proxy.reaches_in:
            self._proxy.reach_into(self._lent.namespaces.loopback_entry())
        return self._lent

    def _with_nono(self, env: dict[str, str], writable: Sequence[Path]) -> list[str]:
        mounts, first = self._view.without_mounts(), self._worktree.task.port
        mounts.write(*writable)
        env |= confined_variables(self._view, env, cache_is_lent=False)
        env["TMPDIR"] = str(self._view.own / "tmp")
        ports = [*range(first, first + PORTS_PER_TASK), *([self._proxy.port] if self._proxy else [])]
        return allowlist.entry(
            mounts.allowed("read"),
            mounts.allowed("write"),
            ports=None if self.config.network else ports,
            barred=self._worktree.home.socket,
        )

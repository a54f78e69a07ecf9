"""Brings the host's repository and the user's level, at as little cost as can be when they already are."""

import threading
from collections.abc import Iterable
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.hosting import errands
from sessions.hosting.link.branches import Branches
from sessions.hosting.link.traffic import Traffic
from sessions.hosting.link.tunnel import Tunnel
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout

PROJECT_FILE = ".agent-view.toml"
_READ_FROM_THE_CHECKOUT = (PROJECT_FILE, ".worktreeinclude")  # so they count before they are committed
_MAX_FILE_BYTES = 1_000_000


class Mirror:
    def __init__(self, checkout: Checkout, path: str, home: Home, env: dict[str, str]) -> None:
        self.path, self._git_dir = path, checkout.git_dir
        self.git = Git(checkout.git_dir, env).without_hooks().using(GIT_DIR=checkout.git_dir)
        self.branches = Branches(self.git, checkout, home)
        self.turn = threading.RLock()
        self.looked_through: Tunnel | None = None
        self._head: str | None = None  # of the host's checkout
        self._files: dict[str, bytes | None] | None = None  # that it is known to have been given

    def traffic(self, tunnel: Tunnel) -> Traffic:
        return Traffic(tunnel, self.git, self._git_dir, self.path)

    def level(self, tunnel: Tunnel, named: Iterable[str] = (), *, look: bool = False) -> None:
        """Share the `named` branches too. Unless told to `look`, it asks the host nothing if the user's stand still."""
        with self.turn:
            tips = self.branches.tips(named)
            moved = any(ours not in (None, agreed) for ours, agreed in tips.values())
            if look or moved or self.branches.held or self.looked_through is not tunnel:
                standing = tunnel.ask(errands.Look(self.path, tuple(tips)))
                if moved or standing.head != self._head or self.looked_through is not tunnel:
                    self._files = None
                self._head, tunnel.key_variables = standing.head, standing.key_variables
                self.branches.level(self.traffic(tunnel), tips, standing)
                self.looked_through = tunnel

    def require_sent(self, branch: str | None) -> None:
        if (held := self.branches.held.get(branch or "")) and held.blocks:
            raise AgentViewError(held.text)

    def resemble(self, tunnel: Tunnel, checkout: Checkout) -> None:
        """Make the host's checkout like this one, whose branch has been levelled."""
        if checkout.commit is None:
            raise AgentViewError(f"{checkout.branch} has no commits yet, and a task starts from one. Make a commit.")
        if checkout.branch in self.branches.of_tasks:
            raise AgentViewError(
                f"{checkout.branch} is a task's branch on {tunnel.destination}, and yours is not sent there. "
                "Switch to another; to build on that task, use --base."
            )
        with self.turn:
            head, files = checkout.branch or checkout.commit, self._uncommitted(checkout.root)
            if (head, files) != (self._head, self._files):
                if not checkout.branch and head != self._head:
                    self.traffic(tunnel).send(checkout.commit)
                self._files = None
                tunnel.ask(errands.Resemble(self.path, checkout.branch, checkout.commit, files))
                self._head, self._files = head, files

    def _uncommitted(self, root: Path) -> dict[str, bytes | None]:
        status = ("status", "--porcelain", "--no-renames", "--ignored", "--untracked-files=all", "--")
        files = [root / entry[3:] for entry in self.git.at(root).paths(*status, *_READ_FROM_THE_CHECKOUT)]
        return {file.name: read_small(file) for file in files if file.parent == root}


def read_small(file: Path) -> bytes | None:
    if not file.is_file():
        return None
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise AgentViewError(f"{file} is over 1 MB. Shorten it.")
    return file.read_bytes()

"""Servers that a command happened to start first, and that the user's own programs rely on too.

tmux, screen, gpg-agent, ssh-agent and watchman all detach, and listen on a Unix socket where anyone can find them.
"""

import os
import socket
import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import psutil

from sessions.text import one_line, well_formed

_LISTENING = "00010000"  # in the flags of /proc/net/unix


class SharedServer(NamedTuple):
    pid: int
    name: str
    address: str
    mark: str  # of the command that started it

    @property
    def task_id(self) -> str:
        return Path(self.mark).parent.name

    @property
    def sentence(self) -> str:
        server = one_line(well_formed(f"{self.name} (pid {self.pid}), which listens on {self.address}"))
        return (
            f"Left running: {server}. The task started it, but you may be using it too. "
            f"If not, end it with `kill {self.pid}`."
        )


def as_shared(detached: psutil.Process, mark: str, own_folders: Collection[Path]) -> SharedServer | None:
    """One that serves a TCP port as well is the task's dev server or database."""
    try:
        outside = [address for address in _addresses(detached) if _is_outside(detached, address, own_folders)]
        if outside and not any(link.status == psutil.CONN_LISTEN for link in detached.net_connections("tcp")):
            return SharedServer(detached.pid, detached.name(), outside[0], mark)
    except (psutil.Error, OSError):
        pass
    return None


def host_of(env: dict[str, str]) -> int | None:
    """The pid of the tmux or screen in whose window a process began, even if it has since lost its parent."""
    pid = "".join(env.get("TMUX", "").split(",")[-2:-1]) or env.get("STY", "").partition(".")[0]
    return int(pid) if pid.isdecimal() else None


def _is_outside(process: psutil.Process, address: str, own_folders: Collection[Path]) -> bool:
    if address.startswith("@"):  # an abstract socket, which is in no folder
        return True
    path = Path(os.path.realpath(address if address.startswith("/") else Path(process.cwd(), address)))
    # Some servers rename their socket, but none can be reached once its folder has gone.
    reachable = path.parent.is_dir() if address.startswith("/") else path.is_socket()
    return reachable and not any(path.is_relative_to(folder.resolve()) for folder in own_folders)


def _addresses(process: psutil.Process) -> list[str]:
    links = [link for link in process.net_connections("unix") if link.type != socket.SOCK_DGRAM]
    if sys.platform != "linux" or not links:
        return [str(link.laddr) for link in links if link.laddr]
    # Here psutil drops a path that has a space, and does not tell which sockets listen.
    inodes = set()
    for link in links:
        if os.path.lexists(handle := f"/proc/{process.pid}/fd/{link.fd}"):
            inodes.add(Path(handle).resolve().name)
    rows = (os.fsdecode(line).split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    return [row[7] for row in rows if len(row) == 8 and row[3] == _LISTENING and f"socket:[{row[6]}]" in inodes]

"""Finding bubblewrap, and the namespaces that a task's commands share."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.text import one_line

ISOLATION = ("--unshare-all", "--unshare-user", "--share-net", "--cap-drop", "ALL")
BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
OPEN = ("--unshare-user", "--dev-bind", "/", "/")


@dataclass(frozen=True)
class Programs:
    bwrap: str
    nsenter: str

    @classmethod
    def on_path(cls, env: Mapping[str, str]) -> "Programs":
        # A relative entry would find a program that the task itself wrote.
        entries = env.get("PATH", os.defpath).split(os.pathsep)
        path = os.pathsep.join(entry for entry in entries if entry.startswith("/"))
        if not (bwrap := shutil.which("bwrap", path=path)):
            raise AgentViewError("bubblewrap is not installed. Install it, as with `sudo apt install bubblewrap`.")
        if not (nsenter := shutil.which("nsenter", path=path)):
            raise AgentViewError("bubblewrap needs nsenter. Install it, as with `sudo apt install util-linux`.")
        return cls(bwrap, nsenter)


class Namespaces:
    """A loopback, so that one command can reach another's server, and mounts, as an overlay can be made only once."""

    def __init__(self, programs: Programs, mounts: Sequence[str] = ()) -> None:
        self._programs = programs
        # An open handle keeps a namespace alive, so the process that made it can go at once.
        argv = [programs.bwrap, *OPEN, "--unshare-net", *mounts, "/bin/sh", "-c", "echo $$; read _"]
        pipe = subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", env={}, errors="replace") as maker:
            assert maker.stdout
            if not (pid := maker.stdout.readline().strip()):
                raise cannot_start(maker.communicate()[1])
            kinds = {"user": "user", "mount": "mnt", "net": "net"}
            self._handles = {kind: os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY) for kind, name in kinds.items()}

    def entry(self, *, loopback: bool) -> list[str]:
        """The words to put before a command. Without `loopback`, it keeps the machine's network."""
        return self._entry(["user", "mount", *["net"] * loopback])

    def loopback_entry(self) -> list[str]:
        """For a program of ours. Among the mounts, a task may have replaced the Python that would run it."""
        return self._entry(["user", "net"])

    def _entry(self, kinds: Sequence[str]) -> list[str]:
        options = [f"--{kind}=/proc/{os.getpid()}/fd/{self._handles[kind]}" for kind in kinds]
        return [self._programs.nsenter, *options, "--preserve-credentials"]

    def close(self) -> None:
        while self._handles:
            os.close(self._handles.popitem()[1])


def cannot_start(why: str) -> AgentViewError:
    return AgentViewError(
        f"bubblewrap cannot start here ({one_line(why) or 'it gave no reason'}). It needs unprivileged user "
        "namespaces. On Ubuntu 24.04, load the `bwrap-userns-restrict` profile of the package apparmor-profiles; "
        "docs/safety.md has the commands."
    )

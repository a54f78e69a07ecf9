"""Finding bubblewrap, proving that it works here, and the namespaces that commands share. Everything here blocks."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from sessions.errors import AgentViewError
from sessions.text import one_line

ISOLATION = ("--unshare-all", "--unshare-user", "--share-net", "--cap-drop", "ALL")
BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


@dataclass(frozen=True)
class Programs:
    bwrap: str
    nsenter: str


class Loopback:
    """A network with nothing on it but the commands that join it, so that one can reach another's server."""

    def __init__(self) -> None:
        self._namespaces: dict[str, int] = {}
        self._lock = threading.Lock()

    def join(self, programs: Programs) -> list[str]:
        """The words to put before a command."""
        with self._lock:
            self._namespaces = self._namespaces or self._create(programs)
            options = [f"--{kind}=/proc/{os.getpid()}/fd/{handle}" for kind, handle in self._namespaces.items()]
        return [programs.nsenter, *options, "--preserve-credentials"]

    def close(self) -> None:
        while self._namespaces:
            os.close(self._namespaces.popitem()[1])

    @staticmethod
    def _create(programs: Programs) -> dict[str, int]:
        # An open handle keeps a namespace alive, so the process that made it can go at once.
        argv = [programs.bwrap, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/"]
        argv += ["/bin/sh", "-c", "echo $$; read _"]
        pipe = subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, env={}, text=True) as maker:
            assert maker.stdout
            if not (pid := maker.stdout.readline().strip()):
                raise _cannot_start(maker.communicate()[1])
            return {kind: os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")}


def working_programs(env: Mapping[str, str]) -> Programs:
    if sys.platform != "linux":
        raise AgentViewError("The sandbox needs Linux. Use `--permissions ask`, or run Agent View in a Linux machine.")
    # A relative entry would find a program that the task itself wrote.
    path = os.pathsep.join(entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry.startswith("/"))
    if not (bwrap := shutil.which("bwrap", path=path)):
        raise AgentViewError("The sandbox needs bubblewrap. Install it, as with `sudo apt install bubblewrap`.")
    if not (nsenter := shutil.which("nsenter", path=path)):
        raise AgentViewError("The sandbox needs nsenter. Install it, as with `sudo apt install util-linux`.")
    return _tried(Programs(bwrap, nsenter))


@cache  # a failure raises and is not remembered, so a fix takes effect at once
def _tried(programs: Programs) -> Programs:
    loopback = Loopback()
    try:
        argv = [*loopback.join(programs), programs.bwrap, *ISOLATION, *BASE, "/bin/sh", "-c", ":"]
        trial = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, env={}, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _cannot_start(str(error)) from error
    finally:
        loopback.close()
    if trial.returncode:
        raise _cannot_start(trial.stderr)
    return programs


def _cannot_start(why: str) -> AgentViewError:
    return AgentViewError(
        f"bubblewrap cannot start a sandbox here ({one_line(why) or 'it gave no reason'}). It needs unprivileged user "
        "namespaces, which containers and Ubuntu's AppArmor rules often forbid. Allow them, or use `--permissions ask`."
    )

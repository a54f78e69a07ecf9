"""Confining a command with bubblewrap. Everything here blocks."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sessions.config import SandboxConfig
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.task import Task
from sessions.text import one_line
from sessions.workspace.mounts import Mounts

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".local/share/keyrings"),
    *(".config/gh", ".config/gcloud", ".config/op", ".config/git/credentials", ".git-credentials", ".netrc"),
    *(".npmrc", ".pypirc", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d", ".vault-token", ".pgpass"),
    *(".claude", ".claude.json", ".codex", ".gemini", ".local/share/opencode", ".cache/huggingface/token"),
    *(".mozilla", ".config/google-chrome", ".config/chromium"),
    # Keys are exported here, or were typed here.
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish"),
    *(".bash_history", ".zsh_history", ".local/share/fish"),
)
_SYSTEM_FILES = ("/etc/resolv.conf", "/run/current-system")  # either may lead into /run
_ISOLATION = ("--unshare-all", "--unshare-user", "--share-net", "--cap-drop", "ALL")
_BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


@dataclass(frozen=True)
class _Programs:
    bwrap: str
    nsenter: str


class Loopback:
    """A network with nothing on it but the commands that join it, so that one can reach another's server."""

    def __init__(self) -> None:
        self._namespaces: dict[str, int] = {}
        self._lock = threading.Lock()

    def join(self, programs: _Programs) -> list[str]:
        """The words to put before a command."""
        with self._lock:
            self._namespaces = self._namespaces or self._create(programs)
            options = [f"--{kind}=/proc/{os.getpid()}/fd/{handle}" for kind, handle in self._namespaces.items()]
        return [programs.nsenter, *options, "--preserve-credentials"]

    def close(self) -> None:
        while self._namespaces:
            os.close(self._namespaces.popitem()[1])

    @staticmethod
    def _create(programs: _Programs) -> dict[str, int]:
        # An open handle keeps a namespace alive, so the process that made it can go at once.
        argv = [programs.bwrap, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/"]
        argv += ["/bin/sh", "-c", "echo $$; read _"]
        pipe = subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, env={}, text=True) as maker:
            assert maker.stdout
            if not (pid := maker.stdout.readline().strip()):
                raise _cannot_start(maker.communicate()[1])
            return {kind: os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")}


@dataclass(frozen=True)
class Sandbox:
    """What one task's commands may see and change."""

    task: Task
    home: Home
    config: SandboxConfig
    env: Mapping[str, str]

    @classmethod
    def for_task(cls, task: Task, home: Home, config: SandboxConfig, env: Mapping[str, str]) -> "Sandbox":
        return cls(task, home, config, env)

    def wrap(self, argv: Sequence[str], folder: Path, loopback: Loopback) -> list[str]:
        """The command line that runs `argv` confined to `folder`. Raises where there can be no sandbox."""
        programs = _working_programs(self.env)
        network = [] if self.config.network else loopback.join(programs)
        variables = [word for name, value in self._variables().items() for word in ("--setenv", name, str(value))]
        options = [*_ISOLATION, *_BASE, *self._mounts(folder).options(), *variables, "--chdir", str(folder.resolve())]
        return [*network, programs.bwrap, *options, "--", *argv]

    @property
    def _user(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def _own(self) -> Path:
        return self.home.task_folder(self.task.id)

    def _mounts(self, folder: Path) -> Mounts:
        """The deepest rule for a path holds, and of two rules for one path, the later."""
        for name in ("tmp", "cache"):
            (self._own / name).mkdir(parents=True, exist_ok=True)
        mounts = Mounts(empty_file=self._own / "empty")
        mounts.read(self._user, *map(Path, _SYSTEM_FILES))
        mounts.hide(Path("/run"), Path(self.env.get("XDG_RUNTIME_DIR") or "/run"))
        mounts.replace(self._own / "tmp", Path("/tmp"), Path("/var/tmp"))
        mounts.keep_programs([Path(entry) for entry in self.env.get("PATH", "").split(os.pathsep)])
        mounts.hide(*(self._user / name for name in _CREDENTIALS))
        mounts.write(*map(self._expand, self.config.writable))
        mounts.read(Path(self.task.repo), Path(self.task.git_dir), Path(self.task.worktree))
        mounts.hide(self.home.data, self.home.config_file, self.home.socket.parent)
        mounts.read(self.home.outputs(self.task.id), folder / ".git")
        mounts.write(folder, self._own / "cache")
        mounts.hide(*map(self._expand, self.config.hidden))
        mounts.hide_sockets()
        return mounts

    def _variables(self) -> dict[str, Path | str]:
        cache = self._own / "cache"
        users_cache = Path(self.env.get("XDG_CACHE_HOME") or self._user / ".cache")
        # These hold installed programs, which could not be fetched again with the network off.
        installed = {"PLAYWRIGHT_BROWSERS_PATH": "ms-playwright", "COREPACK_HOME": "node/corepack"}
        return {
            "TMPDIR": "/tmp",
            "XDG_CACHE_HOME": cache,
            **{name: cache / name.lower() for name in ("npm_config_cache", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE")},
            **{name: self.env.get(name) or users_cache / place for name, place in installed.items()},
        }

    def _expand(self, path: str) -> Path:
        """`~` is the user's home, and a relative path starts at their checkout."""
        return self._user / path[2:] if path.partition("/")[0] == "~" else Path(self.task.repo, path)


def sandbox_problem(env: Mapping[str, str]) -> str | None:
    """Why commands cannot be confined here and what to do about it, or None if a trial command was."""
    try:
        _working_programs(env)
    except AgentViewError as error:
        return str(error)
    return None


def _working_programs(env: Mapping[str, str]) -> _Programs:
    if sys.platform != "linux":
        raise AgentViewError("The sandbox needs Linux. Use `--permissions ask`, or run Agent View in a Linux machine.")
    # A relative entry would find a program that the task itself wrote.
    path = os.pathsep.join(entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry.startswith("/"))
    if not (bwrap := shutil.which("bwrap", path=path)):
        raise AgentViewError("The sandbox needs bubblewrap. Install it, as with `sudo apt install bubblewrap`.")
    if not (nsenter := shutil.which("nsenter", path=path)):
        raise AgentViewError("The sandbox needs nsenter. Install it, as with `sudo apt install util-linux`.")
    return _tried(_Programs(bwrap, nsenter))


@cache  # a failure raises and is not remembered, so a fix takes effect at once
def _tried(programs: _Programs) -> _Programs:
    loopback = Loopback()
    try:
        argv = [*loopback.join(programs), programs.bwrap, *_ISOLATION, *_BASE, "/bin/sh", "-c", ":"]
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

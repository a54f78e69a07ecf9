"""The one gateway to git. It blocks, so the supervisor calls it from threads."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, BinaryIO

from sessions.errors import AgentViewError
from sessions.text import head_and_tail

SUBMODULE_MODE = "160000"  # of an entry that is a link to a commit
# What `git rev-parse --local-env-vars` lists, and a few more: each would point git at another repository.
REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR", "CONFIG", "DIR", "GRAFT_FILE", "IMPLICIT_WORK_TREE"),
        *("INDEX_FILE", "INTERNAL_SUPER_PREFIX", "NAMESPACE", "NO_REPLACE_OBJECTS", "OBJECT_DIRECTORY", "PREFIX"),
        *("REPLACE_REF_BASE", "SHALLOW_FILE", "WORK_TREE"),
    )
)
# These would change what our arguments mean.
_DROPPED = REPOSITORY_VARIABLES | {
    "GIT_DIFF_OPTS",
    *(f"GIT_{kind}_PATHSPECS" for kind in ("GLOB", "NOGLOB", "ICASE", "LITERAL")),
}
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "LANGUAGE": "en",
    "AGENT_VIEW_FALSE": "false",  # for `--config-env`, which unlike `-c` takes a name with "=" in it
}
_SETTINGS = (
    "color.ui=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "diff.autoRefreshIndex=false",
    "gc.auto=0",
    "log.showSignature=false",
    "maintenance.auto=false",
    "reftable.lockTimeout=10000",  # all refs share one lock, for which git would wait only 100 ms
    "submodule.recurse=false",
)
# From 2.54, config can define hooks, whatever `core.hooksPath` says. From 2.55, an event's can be turned off at once.
_CONFIG_HOOKS = (2, 54)
_OUR_EVENTS = ("post-checkout", "post-index-change", "post-merge", "reference-transaction")
_NEVER_HOOKED = ("cat-file", "commit-tree", "config", "diff-tree", "ls-files", "merge-base", "rev-parse", "show-ref")
_NOWHERE = Path(os.devnull)
_POLL_SECONDS = 0.1
NO_GIT = "git was not found. Install git 2.38 or later and put it on your PATH."


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


class GitError(AgentViewError):
    def __init__(self, verb: str, result: Result) -> None:
        cause = head_and_tail((result.err or result.out).strip(), 2000) or f"exit status {result.status}"
        super().__init__(f"git {verb} failed: {cause}")
        self.result = result


class CancelledError(AgentViewError):
    """The work was called off, and its git process has ended."""


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str]
    settings: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)  # unlike `env`, these may name a repository or an index
    cancel: threading.Event | None = None  # once set, the running command is ended and no other starts
    locks: tuple[int, ...] = ()  # descriptors that git inherits, so that it holds them even if we are killed
    hooks: Path | None = None  # if set, no hook runs but the files in this folder

    def at(self, folder: str | Path) -> "Git":
        return replace(self, folder=Path(folder), variables={})

    def using(self, *settings: str, **variables: str | Path) -> "Git":
        """The same, with more `name=value` settings and environment variables."""
        added = {name: str(value) for name, value in variables.items()}
        return replace(self, settings=(*self.settings, *settings), variables={**self.variables, **added})

    def with_only_hooks_in(self, folder: Path) -> "Git":
        return replace(self, hooks=folder)

    def without_hooks(self) -> "Git":
        return self.with_only_hooks_in(_NOWHERE)

    def __call__(self, *args: str, stdin: str | None = None, env: Mapping[str, str] | None = None) -> str:
        """The command's output, less its last newline. A failure raises."""
        result = self.attempt(*args, stdin=stdin, env=env)
        if result.status:
            raise GitError(args[0], result)
        return result.out.removesuffix("\n")

    def paths(self, verb: str, *args: str, stdin: str | None = None) -> list[str]:
        """The output of a command that lists paths."""
        return self(verb, "-z", *args, stdin=stdin).split("\0")[:-1]

    def resolve(self, *names: str) -> list[str | None]:
        """The object id of each name, or None where there is no such object."""
        lines = self("cat-file", "--batch-check=%(objectname)", stdin="".join(f"{name}\n" for name in names))
        return [None if " " in line else line for line in lines.split("\n")]

    def attempt(self, *args: str, stdin: str | None = None, env: Mapping[str, str] | None = None) -> Result:
        self.check_cancel()
        with contextlib.ExitStack() as stack:
            source = None
            if stdin:  # as a file, so that git never acts on half of it
                source = stack.enter_context(tempfile.TemporaryFile())
                source.write(os.fsencode(stdin))
                source.seek(0)
            return self._run(args, source, env or {})

    def check_cancel(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError("The task was stopped.")

    def _hook_options(self, verb: str) -> list[str]:
        if not self.hooks:
            return []
        options = ["-c", f"core.hooksPath={self.hooks}"]
        path = self.env.get("PATH", os.environ.get("PATH", ""))
        if verb in _NEVER_HOOKED or (release := _version(path)) < _CONFIG_HOOKS:
            return options
        names = list(_OUR_EVENTS)
        if release == _CONFIG_HOOKS or self.hooks != _NOWHERE:  # turning an event off may silence its file too
            keys = self.attempt("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$").out.split("\0")
            names = [key.removeprefix("hook.").removesuffix(".event") for key in keys[:-1]]
        return [*options, *(f"--config-env=hook.{name}.enabled=AGENT_VIEW_FALSE" for name in names)]

    def _run(self, args: tuple[str, ...], stdin: BinaryIO | None, env: Mapping[str, str]) -> Result:
        given = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        given |= {name: value for name, value in self.env.items() if name not in _DROPPED}
        settings = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        settings += self._hook_options(args[0])
        try:
            process = subprocess.Popen(
                ["git", "-C", str(self.folder), *settings, *args],
                env={**given, **_ENVIRONMENT, **self.variables, **env},
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                pass_fds=self.locks,
            )
        except FileNotFoundError as error:
            raise AgentViewError(NO_GIT) from error
        with process:
            out, err = self._wait(process)
        return Result(process.returncode, os.fsdecode(out), err.decode(errors="replace"))

    def _wait(self, process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
        """Wait for the process and not for its pipes, which a hook's background job may hold open."""
        while True:
            ended = process.poll() is not None
            try:
                return process.communicate(timeout=_POLL_SECONDS)
            except subprocess.TimeoutExpired as waiting:
                if ended:  # on a busy machine, the time can run out before all of the output is read
                    out, err = waiting.stdout or b"", waiting.stderr or b""
                    return out + _unread(process.stdout), err + _unread(process.stderr)
            if self.cancel and self.cancel.is_set():
                _end_group(process)
                self.check_cancel()


@functools.cache
def _version(path: str) -> tuple[int, ...]:
    """The major and minor number of the git on this PATH."""
    return tuple(map(int, re.findall(r"\d+", Git(Path("/"), {"PATH": path})("version"))[:2]))


def _unread(pipe: IO[bytes] | None) -> bytes:
    if pipe is None or pipe.closed:
        return b""
    os.set_blocking(pipe.fileno(), False)
    return pipe.read() or b""


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    """Ask first, so that git removes its lock files."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + 2
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()

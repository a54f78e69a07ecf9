"""What runs a task's commands, wherever that is. `Shell` does it here, and `ClusterShell` on a worker."""

from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from sessions.errors import AgentViewError
from sessions.masking import Mask
from sessions.workspace.execution.sandbox import Sandbox


class WorkerLostError(AgentViewError):
    """The command was interrupted. It has no status, so nothing can take it for a pass or for a failure."""


@dataclass(frozen=True)
class Finished:
    status: int
    timed_out: bool
    text: str  # head and tail of the output
    seconds: float
    running: bool = False  # it was left in the background, so `status` says nothing
    blocked: str | None = None  # what the sandbox may have denied it


@dataclass(frozen=True)
class Ended:
    """A background command that has ended by itself."""

    command: str
    status: int
    text: str  # head and tail of the output


class Executor(Protocol):
    """Whatever it starts, it can end. With a sandbox, a confined command runs inside it or not at all."""

    folder: Path
    env: dict[str, str]
    sandbox: Sandbox | None
    mask: Mask  # applied to all that `run` prints

    async def run(
        self,
        command: str | Sequence[str],
        *,
        output: Path,
        timeout: float,
        on_output: Callable[[str], None] | None = None,
        confined: bool = True,
        background: bool = False,
        env: Mapping[str, str] | None = None,
        team_folder: bool = True,
        installs: bool = False,
    ) -> Finished:
        """Run a shell line, or a program with its arguments. What it leaves running lasts until `close`.

        At the time-out it is ended, unless `background` is set. Cancelling ends it too. With `env`, it has that
        environment in place of the executor's, and nothing of the sandbox. Without `team_folder`, it is not told of
        that folder, and a sandbox hides it. One that `installs` is a set-up, which a new worker needs too.
        """

    async def run_here(self, argv: Sequence[str], *, output: Path, timeout: float) -> Finished:
        """On this machine, wherever `run` goes. For a program of ours that only reads."""

    async def catch_up(self) -> None:
        """Have `folder` hold what commands that are still running have written so far."""

    def newly_ended(self) -> list[Ended]:
        """Each is reported once."""

    async def spawn(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, stderr: int | IO[bytes] = PIPE
    ) -> Process:
        """Start a program of the user's with pipes, outside the sandbox, with `env` added. Raises `OSError`."""

    def marked(self) -> AbstractAsyncContextManager[dict[str, str]]:
        """An environment for a program that a library starts. Whatever was given it ends with the block."""

    async def end(self, process: Process) -> None:
        """End one spawned program, and whatever it started."""

    async def end_background(self) -> None:
        """End what earlier calls of `run` left running."""

    async def close(self) -> None:
        """End all that it started, short of a server that others may share."""

    def adopt(self, env: Mapping[str, str], sandbox: Sandbox | None) -> None:
        """Later commands get these. Whatever ran in the earlier sandbox must have ended."""

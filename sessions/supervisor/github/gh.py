"""The one gateway to the user's `gh`."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from sessions.errors import AgentViewError
from sessions.text import head_and_tail, printable
from sessions.workspace.git.gateway import REPOSITORY_VARIABLES

_T = TypeVar("_T")
Trouble = Literal["missing", "log-in", "limit", "offline", "refused"]

COLLABORATORS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})  # values of `authorAssociation`
_TIMEOUT_SECONDS = 60
_MAX_BYTES = 100_000_000  # of an answer, of which a check's log is the longest
_NOT_LOGGED_IN = 4  # an exit status
# These would colour or lay out what it prints.
_DROPPED = REPOSITORY_VARIABLES | {"CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"}
_UNATTENDED = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_PAGER": "", "NO_COLOR": "1"}
_SIGNS: dict[Trouble, str] = {
    "limit": r"rate limit|HTTP 429|abuse detection|too quickly",
    "log-in": r"HTTP 401|Bad credentials|gh auth login",
    "offline": r"error connecting|dial tcp|proxyconnect|connection re|timeout|no such host|EOF$|HTTP 5\d\d",
}
_ADVICE: dict[Trouble, str] = {
    "missing": "`gh` is not installed. Install GitHub's command line, and log in with `gh auth login`.",
    "log-in": "`gh` is not logged in to this repository's host. Run `gh auth login`.",
    "limit": "GitHub's rate limit has been reached. Try again later.",
    "offline": "GitHub cannot be reached. Try again later.",
    "refused": "`gh` failed.",
}


class GhError(AgentViewError):
    def __init__(self, trouble: Trouble, said: str = "") -> None:
        self.trouble, self.said = trouble, head_and_tail(printable(said.strip()), 2000)
        super().__init__(f"{_ADVICE[trouble]}\n{self.said}".rstrip())


@dataclass(frozen=True)
class Gh:
    folder: Path  # it finds the repository from the remotes here
    env: Mapping[str, str]

    @property
    def program(self) -> str | None:
        return shutil.which("gh", path=self.env.get("PATH"))

    async def __call__(self, *args: str, stdin: str = "") -> str:
        """Its output. A failure raises `GhError`."""
        if not (program := self.program):
            raise GhError("missing")
        env = {name: value for name, value in self.env.items() if name not in _DROPPED} | _UNATTENDED
        process = await asyncio.create_subprocess_exec(
            program, *args, cwd=self.folder, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
        try:
            out, err = await asyncio.wait_for(_exchange(process, stdin), _TIMEOUT_SECONDS)
        except TimeoutError:
            raise GhError("offline", f"No answer came in {_TIMEOUT_SECONDS} seconds.") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            said = (err or out).decode(errors="replace").strip()
            raise GhError("log-in" if process.returncode == _NOT_LOGGED_IN else _trouble(said), said)
        return out.decode(errors="replace")

    async def read(self, shape: type[_T], *args: str) -> _T:
        """Its output, which is JSON."""
        try:
            return msgspec.json.decode(await self(*args), type=shape)
        except (msgspec.DecodeError, RecursionError) as error:
            raise GhError("refused", f"Its answer could not be read: {error}") from None


async def _exchange(process: Process, stdin: str) -> tuple[bytes, bytes]:
    assert process.stdin and process.stdout and process.stderr
    process.stdin.write(stdin.encode(errors="replace"))
    process.stdin.close()
    out, err = await asyncio.gather(_whole(process.stdout), _whole(process.stderr))
    await process.wait()
    return out, err


async def _whole(stream: asyncio.StreamReader) -> bytes:
    try:
        await stream.readexactly(_MAX_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise GhError("refused", f"Its answer is over the limit of {_MAX_BYTES // 10**6} MB.")


def _trouble(said: str) -> Trouble:
    return next((trouble for trouble, sign in _SIGNS.items() if re.search(sign, said, re.IGNORECASE)), "refused")

"""Running commands, under the task's permissions."""

import asyncio
import contextlib
import re
import secrets
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from sessions.events import Delta
from sessions.text import as_displayed, one_line
from sessions.tools.grants import is_granted, offered_grant, only_reads
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Approval, Effect, Outcome, Tool
from sessions.workspace.execution.executor import Finished

DEFAULT_SECONDS, MAX_SECONDS = 300, 3600
_START_UP_SECONDS = 2  # how long a background command is watched, so that a failure to start is seen
_NOTES = 500  # characters, for the status and any hint
_LAST_OUTPUT = 1500  # characters
_GIT_REFUSED = re.compile(r"/worktrees/.*\.lock'?: (Read-only file system|Permission denied|Operation not permitted)")
READ_ONLY_GIT = (
    "In the sandbox git can only read. Use mv and rm for `git mv` and `git rm`, and `git show HEAD:PATH > PATH` for "
    "`git restore`. Nothing needs `git add`."
)


class _Command(Tool):
    effect = "run"
    _room: int = 30_000

    async def _run(
        self,
        job: RoundContext,
        call_id: str,
        command: str | Sequence[str],
        seconds: float,
        confined: bool = True,
        background: bool = False,
    ) -> Outcome:
        output = job.outputs / f"command-{secrets.token_hex(4)}.txt"
        done = await job.shell.run(
            command,
            output=output,
            timeout=seconds,
            on_output=lambda text: job.emit(Delta(kind="output", text=text, call_id=call_id)),
            confined=confined,
            background=background,
        )
        whole = await asyncio.to_thread(_whole, output, self._room - _NOTES)
        lines = [(whole or done.text).rstrip("\n"), _ending(done, seconds, output)]
        if job.shell.sandbox and confined and _GIT_REFUSED.search(done.text):
            lines.append(f"[{READ_ONLY_GIT}]")
        elif done.blocked:
            lines.append(f"[{done.blocked} If it is needed now, ask with shell's `outside_sandbox`.]")
        text, status = "\n".join(filter(None, lines)), None if done.running or done.timed_out else done.status
        return Outcome(
            text or "[No output.]", ok=not done.status, output=output.name, exit_status=status, fitted=bool(whole)
        )


class RunShell(_Command):
    """Run a bash command in the worktree's root, with no input. `cd` and variables do not carry over.

    Output past 30 kB loses its middle.
    """

    name = "shell"

    command: str
    timeout: float | None = Field(None, gt=0, description=f"Seconds, default {DEFAULT_SECONDS}")
    background: bool = Field(False, description="Leave it running, as for a server on $PORT")
    stop_background: bool = Field(False, description="First end all that was left running")
    outside_sandbox: str | None = Field(None, description="Only if the sandbox blocked it: your reason, for the user")

    def label(self) -> str:
        return self.command

    async def effect_on(self, job: RoundContext) -> Effect:
        ordinary = not (self.background or self.stop_background or self.outside_sandbox)
        return "read" if job.task.planning and ordinary and only_reads(self.command) else "run"

    async def approval(self, job: RoundContext) -> Approval | None:
        if job.task.permissions == "ask" and not is_granted(self.command, job.grants):
            return Approval(self.command, grant=offered_grant(self.command))
        if job.task.permissions == "sandbox" and self.outside_sandbox:
            # No grant: the agent can rewrite what `npm test` does, so "always" would open the sandbox for good.
            return Approval(self.command, reason=f"To run outside the sandbox: {self.outside_sandbox}")
        return None

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        if self.stop_background:
            await job.shell.end_background()
        seconds = _START_UP_SECONDS if self.background else min(self.timeout or DEFAULT_SECONDS, MAX_SECONDS)
        return await self._run(job, call_id, self.command, seconds, not self.outside_sandbox, self.background)


class RunPython(_Command):
    """Run Python code in the worktree's root, in a new process. Print what you want to see."""

    name = "run_python"

    code: str

    def label(self) -> str:
        return "python"

    async def approval(self, job: RoundContext) -> Approval | None:
        return Approval(self.code, reason="To run this as Python") if job.task.permissions == "ask" else None

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        if job.task.on:  # the worker finds it
            return await self._run(job, call_id, ["python3", "-c", self.code], DEFAULT_SECONDS)
        path = job.shell.env["PATH"]
        # By its name, since a sandbox may show it at another place.
        python = "python3" if shutil.which("python3", path=path) or "VIRTUAL_ENV" in job.shell.env else sys.executable
        python = shutil.which("python", path=f"{job.worktree}/venv/bin") or python
        return await self._run(job, call_id, [python, "-c", self.code], DEFAULT_SECONDS)


def _whole(output: Path, room: int) -> str | None:
    """All of it, if it fits."""
    with contextlib.suppress(OSError):
        if output.stat().st_size <= room:
            return as_displayed(output.read_bytes().decode(errors="replace"))
    return None


def _ending(done: Finished, seconds: float, output: Path) -> str:
    if done.running:
        return f"[Running in the background; a later result will say if it ends. Its output goes on in {output}]"
    if done.timed_out:
        return f"[Ended after {seconds:g} seconds. Use shell with a longer `timeout`, or with `background`.]"
    return f"[Exit status {done.status}.]" if done.status else ""


def background_news(job: RoundContext) -> str:
    """For the end of a result."""
    return "".join(
        f"\n[The background command `{one_line(ended.command, 100)}` has ended, with exit status {ended.status}. "
        f"Its last output:\n{ended.text[-_LAST_OUTPUT:].strip() or '(none)'}]"
        for ended in job.shell.newly_ended()
    )

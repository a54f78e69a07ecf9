"""The files that a search covers. git does the work, through the launcher, so that it is confined and can be ended."""

import asyncio
import contextlib
import functools
import os
import re
import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sessions.tools.opening import read_start
from sessions.tools.paths import readable
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError
from sessions.workspace.execution.output import was_cut
from sessions.workspace.worktree import trash

_SECONDS = 60
_FILES_AT_ONCE = 1000
_SNIFFED_BYTES = 8000  # as git does
_BINARY = re.compile(rb"^Binary file ([^\0\n]+) matches$", re.MULTILINE)
_SETTINGS = (
    *("core.fsmonitor=false", "core.quotePath=false", "grep.fullName=false"),
    *("submodule.active=.", "submodule.recurse=false"),
)
_GIT = ("git", "--no-optional-locks", *(word for setting in _SETTINGS for word in ("-c", setting)))


@dataclass
class SearchScope:
    """What git tracks and what is new, in one folder. Or with `everything`, all that is there."""

    job: RoundContext
    folder: Path  # as commands see it
    pathspecs: Sequence[str]
    everything: bool = False
    partial: bool = False  # git printed more than is kept
    _locale: str = "C"

    async def ignores(self, name: str) -> bool:
        return bool(await self._git("check-ignore", "--", f"./{name}"))

    async def files(self) -> list[str]:
        if self.everything:  # those that lack a line which no file can have
            return _names(await self._git("grep", "--no-index", "-zLP", "-e", "(?!)", "--", *self.pathspecs))
        tracked = _names(await self._git("ls-files", "-z", "--recurse-submodules", "--", *self.pathspecs))
        # The index still lists files that have been deleted.
        present = await asyncio.to_thread(lambda: {name for name in tracked if os.path.lexists(self.folder / name)})
        return [*present, *await self._new_files()]

    async def grep(self, options: Sequence[str], *, bytewise: bool) -> bytes:
        self._locale = "C" if bytewise else "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        grep = ("grep", "--no-color", "--no-heading", "--no-break", "--column", "-zn", *options)
        if self.everything:
            found = await self._git(*grep, "--no-index", "--", *self.pathspecs)
        else:
            found = await self._git(*grep, "--recurse-submodules", "--", *self.pathspecs)
            found += await self._grep_in(grep, await self._new_files())
        # To git, a lock file or the like is binary if it is marked `-diff`.
        doubted = [os.fsdecode(name) for name in _BINARY.findall(found)]
        text = await asyncio.to_thread(list, filter(self._is_text, doubted))
        return found + await self._grep_in((*grep, "--text"), text)

    async def _grep_in(self, grep: Sequence[str], names: Sequence[str]) -> bytes:
        found = b""
        for start in range(0, len(names), _FILES_AT_ONCE):
            some = (f":(literal){name}" for name in names[start : start + _FILES_AT_ONCE])
            found += await self._git(*grep, "--no-index", "--", *some)
        return found

    def _is_text(self, name: str) -> bool:
        with contextlib.suppress(OSError, ToolError):
            return b"\0" not in read_start(readable(self.job, str(self.folder / name)), _SNIFFED_BYTES)
        return False

    async def _new_files(self) -> list[str]:
        """Less what is in a virtual environment or the like, though the repository forgets to ignore it."""
        unwalked = (f"--exclude={name}/" for name in sorted(trash.CACHES))
        names = _names(
            await self._git("ls-files", "-z", "--others", "--exclude-standard", *unwalked, "--", *self.pathspecs)
        )
        is_cache = functools.cache(lambda folder: trash.is_cache(self.folder / folder))
        wanted = (name for name in names if not any(map(is_cache, Path(name).parents[:-1])))
        return await asyncio.to_thread(list, wanted)

    async def _git(self, *words: str) -> bytes:
        output = self.job.outputs / f"search-{secrets.token_hex(4)}.txt"
        try:
            command = ["env", f"LC_ALL={self._locale}", "LANGUAGE=en", *_GIT, "-C", str(self.folder), *words]
            done = await self.job.shell.run_here(command, output=output, timeout=_SECONDS)
            if done.timed_out:
                raise ToolError(f"The search took over {_SECONDS} seconds. Narrow it with `path` or `glob`.")
            if done.status > 1 and "cannot change to" in done.text:
                raise ToolError("The sandbox hides that folder from search. Open its files with read_file.")
            if done.status > 1:
                why = done.text.strip().removeprefix("fatal: ").rstrip(".")
                raise ToolError(
                    f"The search failed: {why}. Mend the pattern or the glob; for plain text, set `literal`."
                )
            printed = await asyncio.to_thread(output.read_bytes)
        finally:
            output.unlink(missing_ok=True)
        self.partial |= was_cut(printed)
        return printed


def _names(printed: bytes) -> list[str]:
    """A warning of git's, as for a missing folder, is a line before a name."""
    return [os.fsdecode(name.rpartition(b"\n")[2]) for name in printed.split(b"\0")[:-1]]

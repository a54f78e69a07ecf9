"""The files that a search covers. git does the work, through the launcher, so that it is confined and can be ended."""

import asyncio
import functools
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError
from sessions.workspace.execution.output import was_cut
from sessions.workspace.worktree import trash

_SECONDS = 60
_FILES_AT_ONCE = 1000
_SETTINGS = ("core.fsmonitor=false", "submodule.active=.", "submodule.recurse=false", "grep.fullName=false")
_GIT = ("git", "--no-optional-locks", *(word for setting in _SETTINGS for word in ("-c", setting)))


@dataclass
class SearchScope:
    """What git tracks and what is new, in one folder. Or with `everything`, all that is there."""

    job: RoundContext
    folder: Path  # as commands see it
    pathspecs: Sequence[str]
    everything: bool = False
    partial: bool = False  # git printed more than is kept

    async def ignores(self, name: str) -> bool:
        return bool(await self._git("check-ignore", "--", f"./{name}"))

    async def files(self) -> list[str]:
        if self.everything:  # those that lack a line which no file can have
            return _names(await self._git("grep", "--no-index", "-zLP", "-e", "(?!)", "--", *self.pathspecs))
        tracked = _names(await self._git("ls-files", "-z", "--recurse-submodules", "--", *self.pathspecs))
        # The index still lists files that have been deleted.
        present = await asyncio.to_thread(lambda: {name for name in tracked if os.path.lexists(self.folder / name)})
        return [*present, *await self._new_files()]

    async def grep(self, options: Sequence[str]) -> bytes:
        grep = ("grep", "--no-color", "--no-heading", "--no-break", "--column", "-znI", *options)
        if self.everything:
            return await self._git(*grep, "--no-index", "--", *self.pathspecs)
        found = await self._git(*grep, "--recurse-submodules", "--", *self.pathspecs)
        new = [f":(literal){name}" for name in await self._new_files()]
        for start in range(0, len(new), _FILES_AT_ONCE):
            found += await self._git(*grep, "--no-index", "--", *new[start : start + _FILES_AT_ONCE])
        return found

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
            done = await self.job.shell.run([*_GIT, "-C", str(self.folder), *words], output=output, timeout=_SECONDS)
            if done.timed_out:
                raise ToolError(f"The search took over {_SECONDS} seconds. Narrow it with `path` or `glob`.")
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

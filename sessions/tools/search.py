"""Finding text and files. git does the work, so the repository's ignore rules hold."""

import asyncio
import os
import re
import secrets
from pathlib import Path

from pydantic import Field

from sessions.text import well_formed
from sessions.tools.paths import in_worktree
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Outcome, Tool, ToolError

MAX_RESULTS = 200
_MAX_LINE = 300
_SECONDS = 60
_GIT = ("git", "--no-optional-locks", "-c", "core.quotePath=false", "-c", "core.fsmonitor=false")
_GREP = ("grep", "--untracked", "--no-recurse-submodules", "--no-color", "--no-column", "--no-full-name", "-nIP")
_LIST = ("ls-files", "--cached", "--others", "--exclude-standard", "--deduplicate")


class Search(Tool):
    """Find lines by regular expression, skipping ignored files. An empty pattern lists files."""

    name = "search"
    effect = "read"

    pattern: str
    path: str | None = Field(None, description="Folder or file")
    glob: str | None = Field(None, description="Such as *.py")

    def label(self) -> str:
        return f"search {self.pattern}" if self.pattern else f"list {self.glob or self.path or 'files'}"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        place = in_worktree(job, self.path or ".")
        if not place.exists():
            raise ToolError(f"{self.path} does not exist. For a pattern of names, use `glob`.")
        # Models write a glob from the root as often as from `path`.
        glob = (self.glob or "").removeprefix(f"{place.relative_to(job.worktree.resolve())}/")
        folder, names = (place, _pathspecs(glob)) if place.is_dir() else (place.parent, [f":(literal){place.name}"])
        verb = (*_GREP, "-e", self.pattern) if self.pattern else _LIST
        output = job.outputs / f"search-{secrets.token_hex(4)}.txt"
        try:
            # Through the launcher, so that a runaway pattern can be stopped and its output is capped.
            done = await job.shell.run([*_GIT, "-C", str(folder), *verb, "--", *names], output=output, timeout=_SECONDS)
            if done.timed_out:
                raise ToolError(f"The search took over {_SECONDS} seconds. Narrow it with `path` or `glob`.")
            if done.status > 1:
                raise ToolError(f"The search failed: {done.text.strip().removeprefix('fatal: ')}")
            return Outcome(await asyncio.to_thread(self._results, job, folder, output))
        finally:
            output.unlink(missing_ok=True)

    def _results(self, job: RoundContext, folder: Path, output: Path) -> str:
        lines = output.read_text(encoding="utf-8", errors="replace").replace("\ufeff", "").split("\n")[:-1]
        lines = [line for line in lines if not line.startswith("warning: ")]  # git's own, as for a missing folder
        if not self.pattern:  # the index still lists files that have been deleted
            lines = [name for name in sorted(lines) if name.startswith('"') or os.path.lexists(folder / name)]
        prefix = "".join(f"{part}/" for part in folder.relative_to(job.worktree.resolve()).parts)
        shown: list[str] = []
        room = self._room * 3 // 4  # the rest is for the last line, and for saying where more can be found
        for line in lines[:MAX_RESULTS]:
            shown.append(prefix + (line if len(line) <= _MAX_LINE else f"{line[:_MAX_LINE]}…"))
            if (room := room - len(shown[-1])) < 0:
                break
        if rest := lines[len(shown) :]:
            where = sorted({prefix + re.split("[/:]", line)[0] for line in rest})
            shown.append(f"[{len(rest):,} more, in {', '.join(where[:40])}. Narrow the search with `path` or `glob`.]")
        return well_formed("\n".join(shown)) or "Nothing found. Ignored and binary files are not searched."


def _pathspecs(glob: str) -> list[str]:
    """A glob without a slash matches at any depth, one that names a folder matches all in it, and `{a,b}` is either."""
    if not glob:
        return []
    if braces := re.fullmatch(r"([^{]*)\{([^}]*)\}(.*)", glob):
        globs = [braces[1] + choice + braces[3] for choice in braces[2].split(",")]
    else:
        globs = [glob]
    anchored = [each.rstrip("/") if "/" in each else f"**/{each}" for each in globs]
    return [f":(glob){each}{below}" for each in anchored for below in ("", "/**")]

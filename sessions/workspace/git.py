"""The one gateway to git. It blocks, so the supervisor calls it from threads."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.text import head_and_tail

# What `git rev-parse --local-env-vars` lists, and a few more: each would point git at another repository.
REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR", "CONFIG", "DIR", "GRAFT_FILE", "IMPLICIT_WORK_TREE"),
        *("INDEX_FILE", "INTERNAL_SUPER_PREFIX", "NAMESPACE", "NO_REPLACE_OBJECTS", "OBJECT_DIRECTORY", "PREFIX"),
        *("REPLACE_REF_BASE", "SHALLOW_FILE", "WORK_TREE"),
    )
)
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "LANGUAGE": "en"}
_SETTINGS = (
    "color.ui=false",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "diff.autoRefreshIndex=false",
    "gc.auto=0",
    "log.showSignature=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
)


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


class GitError(AgentViewError):
    def __init__(self, verb: str, result: Result) -> None:
        super().__init__(f"git {verb} failed: {head_and_tail((result.err or result.out).strip(), 2000)}")
        self.result = result


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str]

    def at(self, folder: str | Path) -> "Git":
        return Git(Path(folder), self.env)

    def __call__(self, *args: str, stdin: str | None = None, env: Mapping[str, str] | None = None) -> str:
        """The command's output, less its last newline. A failure raises."""
        result = self.attempt(*args, stdin=stdin, env=env)
        if result.status:
            raise GitError(args[0], result)
        return result.out.removesuffix("\n")

    def attempt(self, *args: str, stdin: str | None = None, env: Mapping[str, str] | None = None) -> Result:
        import git

        # GitPython starts from this process's environment, which the supervisor keeps empty of git's variables.
        given = {name: value for name, value in self.env.items() if name not in REPOSITORY_VARIABLES}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        process = git.Git().execute(
            ["git", "-C", str(self.folder), *settings, *args],
            env={**given, **_ENVIRONMENT, **(env or {})},
            istream=-1,
            as_process=True,
        )
        out, err = process.communicate(os.fsencode(stdin or ""))
        return Result(process.returncode, os.fsdecode(out), err.decode(errors="replace"))

"""What a confined command may see and change. Everything here blocks."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sessions.config import SandboxConfig
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.task import Task
from sessions.workspace.bubblewrap import BASE, ISOLATION, Loopback, working_programs
from sessions.workspace.git import Git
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


@dataclass(frozen=True)
class Sandbox:
    task: Task
    home: Home
    config: SandboxConfig
    env: Mapping[str, str]
    _submodules: dict[Path, list[Path]] = field(default_factory=dict)  # by the folder of their parent repository

    @classmethod
    def for_task(cls, task: Task, home: Home, config: SandboxConfig, env: Mapping[str, str]) -> "Sandbox":
        return cls(task, home, config, env)

    def wrap(self, argv: Sequence[str], folder: Path, loopback: Loopback) -> list[str]:
        """The command line that runs `argv` confined to `folder`. Raises where there can be no sandbox."""
        programs = working_programs(self.env)
        network = [] if self.config.network else loopback.join(programs)
        variables = [word for name, value in self._variables().items() for word in ("--setenv", name, str(value))]
        options = [*ISOLATION, *BASE, *self._mounts(folder).options(), *variables, "--chdir", str(folder.resolve())]
        return [*network, programs.bwrap, *options, "--", *argv]

    @property
    def _user(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def _own(self) -> Path:
        return self.home.sandbox(self.task.id)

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
        self._pin_submodules(mounts, folder.resolve())
        mounts.hide(*map(self._expand, self.config.hidden))
        mounts.hide_sockets()
        return mounts

    def _pin_submodules(self, mounts: Mounts, folder: Path) -> None:
        """Our git obeys a submodule's config, outside the sandbox, so no command may swap in another repository."""
        if folder not in self._submodules:
            listed = (
                Git(folder, self.env).attempt("ls-files", "--stage", "-z").out if (folder / ".git").exists() else ""
            )
            self._submodules[folder] = [folder / name for name in re.findall(r"(?:^|\0)160000 .*?\t([^\0]+)", listed)]
        for module in self._submodules[folder]:
            if module.resolve() != module:
                continue  # git does not follow a link to a submodule, and a mount would
            mounts.write(*(above for above in module.parents if folder in above.parents))  # a mount cannot be moved
            if (module / ".git").exists():
                mounts.write(module)
                mounts.read(module / ".git")
                self._pin_submodules(mounts, module)
            else:
                mounts.read(module)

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
        working_programs(env)
    except AgentViewError as error:
        return str(error)
    return None

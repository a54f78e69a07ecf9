"""What a confined command may see and change."""

import os
from dataclasses import dataclass
from pathlib import Path

from sessions.config import SandboxConfig
from sessions.workspace.execution.borrowing.conda import layer_folder
from sessions.workspace.execution.sandbox.mounts import Mounts
from sessions.workspace.worktree.venvs import startup_folder
from sessions.workspace.worktree.worktree import Worktree

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".local/share/keyrings"),
    *(".config/gh", ".config/gcloud", ".config/op", ".config/git/credentials", ".git-credentials", ".netrc"),
    *(".npmrc", ".pypirc", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d", ".vault-token", ".pgpass"),
    *(".ray", ".claude", ".claude.json", ".codex", ".gemini", ".local/share/opencode"),
    ".cache/huggingface/token",
    *(".mozilla", ".config/google-chrome", ".config/chromium", "Library/Keychains", "Library/Cookies"),
    # Keys are exported here, or were typed here.
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish"),
    *(".bash_history", ".zsh_history", ".local/share/fish"),
)
_SYSTEM_FILES = ("/etc/resolv.conf", "/run/current-system")  # either may lead into /run
TEMPORARY = (Path("/tmp"), Path("/var/tmp"))


@dataclass(frozen=True)
class View:
    worktree: Worktree
    config: SandboxConfig

    @property
    def user(self) -> Path:
        return Path(self.worktree.gateway.env.get("HOME") or Path.home())

    @property
    def users_cache(self) -> Path:
        return Path(self.worktree.gateway.env.get("XDG_CACHE_HOME") or self.user / ".cache")

    @property
    def own(self) -> Path:
        return self.worktree.home.sandbox(self.worktree.task.id)

    @property
    def secrets(self) -> list[Path]:
        return [*(self.user / name for name in _CREDENTIALS), *map(self._expand, self.config.hidden)]

    @property
    def checkout_can_go(self) -> bool:
        """Not if it is bare, or holds more than a project, as a repository of dotfiles does."""
        checkout, needed = self.worktree.checkout, (self.user.resolve(), self.worktree.home.data, self.worktree.path)
        return (checkout / ".git").exists() and not any(path.is_relative_to(checkout) for path in needed)

    def with_mounts(self) -> Mounts:
        mounts = self._outside(own_tmp=True)
        mounts.hide_sockets()
        return mounts

    def without_mounts(self) -> Mounts:
        mounts = self._outside(own_tmp=False)
        mounts.hide(Path("/dev"))
        return mounts

    def _outside(self, *, own_tmp: bool) -> Mounts:
        worktree, home, env = self.worktree, self.worktree.home, self.worktree.gateway.env
        for name in ("tmp", "cache"):
            (self.own / name).mkdir(parents=True, exist_ok=True)
        mounts, provided = Mounts(empty_file=self.own / "empty"), worktree.provided
        mounts.read(self.user, self.users_cache, *map(Path, _SYSTEM_FILES))
        mounts.hide(Path("/run"), Path(env.get("XDG_RUNTIME_DIR") or "/run"), *TEMPORARY)
        if own_tmp:
            mounts.replace(self.own / "tmp", *TEMPORARY)
        mounts.keep_programs([Path(entry) for entry in env.get("PATH", "").split(os.pathsep)])
        mounts.hide(*(self.user / name for name in _CREDENTIALS))
        mounts.write(*map(self._expand, self.config.writable))
        mounts.show(worktree.checkout, worktree.checkout, "hide" if self.checkout_can_go else "read")
        mounts.read(worktree.git_dir, *map(Path, filter(None, (*provided.lent, provided.own_environment))))
        mounts.hide(*(path for path in self.secrets if path.is_relative_to(worktree.checkout)))
        mounts.hide(home.data, home.worktrees, home.config_file, home.socket.parent)
        mounts.read(home.outputs(worktree.task.id), startup_folder(worktree))
        mounts.write(worktree.path, self.own / "cache", self.own / "tmp", worktree.folder / "environment")
        mounts.write(layer_folder(worktree))
        mounts.hide(*map(self._expand, self.config.hidden))
        return mounts

    def _expand(self, path: str) -> Path:
        """`~` is the user's home, and a relative path starts at their checkout."""
        return self.user / path[2:] if path.partition("/")[0] == "~" else self.worktree.checkout / path

"""Worktrees share the user's git hooks, and an installer that runs in one points them at it. This points them back."""

import os
from dataclasses import dataclass
from pathlib import Path

from sessions.workspace.worktree.worktree import Worktree

_KEYS = r"^(core\.hookspath|hook\..*\.command)$"


@dataclass(frozen=True)
class _Hook:
    content: bytes  # of a link, its target
    mode: int | None  # None for a link

    @classmethod
    def read(cls, path: Path) -> "_Hook":
        if path.is_symlink():
            return cls(os.fsencode(os.path.normpath(path.parent / path.readlink())), None)
        return cls(path.read_bytes(), path.stat().st_mode)

    def write(self, path: Path) -> None:
        path.unlink()
        if self.mode is None:
            path.symlink_to(os.fsdecode(self.content))
        else:
            path.write_bytes(self.content)
            path.chmod(self.mode)


@dataclass(frozen=True)
class Hooks:
    files: dict[Path, _Hook]
    setting: str  # core.hooksPath
    commands: dict[str, str]  # of the hooks that the repository's config defines, by key

    @classmethod
    def of(cls, worktree: Worktree) -> "Hooks":
        found = (path for path in worktree.git_dir.glob("hooks/*") if path.is_symlink() or path.is_file())
        listed = worktree.repository.attempt("config", "--local", "-z", "--get-regexp", _KEYS).out.split("\0")[:-1]
        values = {key: value for key, _, value in (entry.partition("\n") for entry in listed)}
        setting = values.pop("core.hookspath", "")
        return cls({path: _Hook.read(path) for path in found if path.suffix != ".sample"}, setting, values)


def after_checkout(worktree: Worktree, commit: str) -> None:
    """Run the checkout's `post-checkout` in the worktree, as `git worktree add` does."""
    users_hooks = worktree.users_git("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    git = worktree.gateway.at(worktree.path).using(f"core.hooksPath={users_hooks}")
    git("hook", "run", "--ignore-missing", "post-checkout", "--", "0" * len(commit), commit, "1")


def mend(worktree: Worktree, before: Hooks | None = None) -> list[str]:
    """Return those that name the worktree to how they were `before`, or else point them at the checkout."""
    now, here, mended = Hooks.of(worktree), bytes(worktree.path), []
    for path, hook in now.files.items():
        if here not in hook.content:
            continue
        mended.append(path.name)
        earlier = before and before.files.get(path)
        if before and not earlier:
            path.unlink()
        elif earlier and bytes(worktree.path.parent) not in earlier.content:  # another set-up may have been under way
            earlier.write(path)
        else:
            _Hook(hook.content.replace(here, bytes(worktree.checkout)), hook.mode).write(path)
    mended += _mend_commands(worktree, now.commands, before)
    return [*mended, *(["core.hooksPath"] if _mend_setting(worktree, now.setting, before) else [])]


def _mend_commands(worktree: Worktree, commands: dict[str, str], before: Hooks | None) -> list[str]:
    astray = [key for key, command in commands.items() if str(worktree.path) in command]
    for key in astray:
        earlier = before.commands.get(key) if before else None
        if before and not earlier:
            worktree.repository("config", "--local", "--remove-section", key.removesuffix(".command"))
            continue
        if not earlier or str(worktree.path.parent) in earlier:
            earlier = commands[key].replace(str(worktree.path), str(worktree.checkout))
        worktree.repository("config", "--local", "--replace-all", key, earlier)
    return astray


def _mend_setting(worktree: Worktree, setting: str, before: Hooks | None) -> bool:
    leads_here = Path(setting).is_relative_to(worktree.path)
    leads_nowhere = before and setting not in ("", before.setting) and not (worktree.checkout / setting).is_dir()
    if not (leads_here or leads_nowhere):
        return False
    if before and not Path(before.setting).is_relative_to(worktree.path.parent):
        wanted = before.setting
    else:
        wanted = setting.replace(str(worktree.path), str(worktree.checkout))
    worktree.repository("config", "--local", *(("core.hooksPath", wanted) if wanted else ("--unset", "core.hooksPath")))
    return True

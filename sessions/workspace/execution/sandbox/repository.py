"""Showing the worktree at the checkout's path, with a git that still works there and cannot be changed."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from sessions.workspace.execution.sandbox.mounts import Access, Mounts
from sessions.workspace.worktree import submodules
from sessions.workspace.worktree.worktree import Worktree


class Repository:
    def __init__(self, worktree: Worktree, *, covers_checkout: bool) -> None:
        self._worktree, self._own = worktree, worktree.home.sandbox(worktree.task.id)
        self._path = worktree.path.resolve()
        self._roots = [self._path, *([worktree.checkout] if covers_checkout else [])]
        # The worktree hides the checkout's `.git`, so that is shown again below this folder, at the same depth,
        # because a submodule's config names its files by a relative path.
        self._mirror = self._own / "git"
        self._pins = sorted(set(self._pinned(self._path)))

    def arrange(self, mounts: Mounts, root: Path, git_access: Access) -> None:
        """`root` is the path at which commands start."""
        git_dir = self._worktree.git_dir
        self._mirrored(git_dir).mkdir(parents=True, exist_ok=True)
        self._mirrored(self._path).parent.mkdir(parents=True, exist_ok=True)
        if not self._mirrored(self._path).is_symlink() or self._mirrored(self._path).readlink() != root:
            self._mirrored(self._path).unlink(missing_ok=True)
            self._mirrored(self._path).symlink_to(root)
        mounts.read(self._mirror)
        mounts.show(git_dir, self._mirrored(git_dir), git_access)
        for place in self._roots:
            mounts.show(self._path, place, "write")
            for path, source, access in self._pins:
                if path.resolve() == path and path.exists():
                    mounts.show(source, place / path.relative_to(self._path), access)

    def _pinned(self, folder: Path) -> Iterator[tuple[Path, Path, Access]]:
        """Our git obeys a submodule's config, outside the sandbox, so no command may swap in another repository."""
        if not (folder / ".git").exists():
            return
        yield folder / ".git", self._pointer_for(folder / ".git"), "read"
        for module in (folder / name for name in submodules.links(self._worktree.gateway.at(folder))):
            if module.resolve() != module:
                continue  # git does not follow a link to a submodule, and a mount would
            for above in module.parents:
                if folder in above.parents:
                    yield above, above, "write"  # a mount cannot be moved
            yield module, module, "write" if (module / ".git").exists() else "read"
            yield from self._pinned(module)

    def _pointer_for(self, pointer: Path) -> Path:
        if not pointer.is_file():
            return pointer
        target = (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").strip("\n")).resolve()
        if not target.is_relative_to(self._worktree.git_dir):
            return pointer
        stand_in, text = self._own / f"git-{zlib.crc32(bytes(pointer)):08x}", b"gitdir: %s\n" % self._mirrored(target)
        self._own.mkdir(parents=True, exist_ok=True)
        stand_in.write_bytes(text)
        return stand_in

    def _mirrored(self, path: Path) -> Path:
        return self._mirror / path.relative_to("/")

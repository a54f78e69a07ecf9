"""Holds an export's git objects apart from the repository's own until all is known to be sound. It blocks."""

import os
import shutil
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.supervisor.commands.travel.contents import LFS, PACK, Unpacked, commits_of, kept_checkpoints
from sessions.supervisor.commands.travel.packing import lfs_file
from sessions.supervisor.commands.travel.parcel import damaged
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import is_branch_name

_EMPTY_PACK_BYTES = 44  # at most: its header and its digest


class Quarantine:
    def __init__(self, repository: Git, git_dir: Path, folder: Path) -> None:
        self._repository, self._git_dir, self._folder = repository, git_dir, folder
        self._large_files: list[Path] = []
        (folder / "info").mkdir(parents=True)
        (folder / "pack").mkdir()
        (folder / "info" / "alternates").write_bytes(bytes(git_dir / "objects") + b"\n")
        self.git = repository.using(GIT_OBJECT_DIRECTORY=folder)  # sees both

    def admit(self, parcel: Unpacked, place: str) -> None:
        tasks, needs = parcel.manifest.tasks, parcel.manifest.needs
        names = {name for task in tasks for name in (task.branch, task.target)}
        names |= {task.landed.into for task in tasks if task.landed}
        if not all(is_branch_name(self.git, name) for name in names if name is not None):
            raise damaged(place, "a branch's name is not one")
        for commit in needs:
            if not self.git.resolve(f"{commit}^{{commit}}")[0]:
                raise AgentViewError(self._lack_of(commit, place, tasks[0].target))
        self._index(parcel.folder / PACK, place)
        wanted = [f"{commit}^{{commit}}" for task in tasks for commit in commits_of(task, parcel.logs[task.id])]
        wanted += [f"{task.snapshot}^" for task in tasks if task.snapshot]
        for point in (point for task in tasks for point in kept_checkpoints(task, parcel.logs[task.id])):
            wanted += [f"{point.tree}^{{tree}}", f"{point.base}^{{commit}}"]
        if not all(self.git.resolve(*wanted)):
            raise damaged(place, "a commit is missing")
        self._large_files += (parcel.folder / LFS).glob("*")

    def release(self) -> None:
        """Git reads a pack only once its index is there."""
        for suffix in ("pack", "idx"):
            for file in (self._folder / "pack").glob(f"*.{suffix}"):
                _install(file, self._git_dir / "objects" / "pack" / file.name)
        for file in self._large_files:
            _install(file, lfs_file(self._git_dir, file.name))

    def _index(self, pack: Path, place: str) -> None:
        """`--strict` refuses malformed objects, paths such as .git, and links to objects that are nowhere."""
        if not pack.is_file():
            raise damaged(place, f"{PACK} is missing")
        if pack.stat().st_size > _EMPTY_PACK_BYTES:
            if (indexed := self.git.attempt("index-pack", "--strict", str(pack))).status:
                raise damaged(place, f"git refuses its objects ({indexed.err.strip()})")
            for file in (pack, pack.with_suffix(".idx")):
                file.replace(self._folder / "pack" / f"pack-{indexed.out.split()[-1]}{file.suffix}")

    def _lack_of(self, commit: str, place: str, target: str | None) -> str:
        shallow = self._repository("rev-parse", "--is-shallow-repository") == "true"
        fetch = " ".join(filter(None, ("git fetch", "--unshallow" * shallow, target and f"origin {target}")))
        return (
            f"{place} builds on commit {commit[:12]}, which this repository lacks. Nothing was imported. Fetch that "
            f"commit, as with `{fetch}`. If the task is of another repository, import it in a clone of that one, and "
            "name the other exports one at a time."
        )


def _install(file: Path, target: Path) -> None:
    """The two may be on different disks. Git itself clears away a draft of this name."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, draft := target.with_name(f"tmp_{target.name}"))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)

"""A worker's copy of a task's worktree. It is laid out as a home of its own, so the code for a worktree serves it.

Everything here blocks.
"""

import contextlib
import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import IO

from msgspec import structs

from goals import Goal
from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.task import Task
from sessions.workspace.cluster.messages import Lineage, MirrorState, Shipment
from sessions.workspace.cluster.side import Side
from sessions.workspace.cluster.tracking import follow_in_index
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import Difference, differences
from sessions.workspace.worktree import flags, snapshots, trash
from sessions.workspace.worktree.worktree import Worktree

# The worker's own git settings must not change what a tree is checked out as.
_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.devnull}


class WorkerMirror:
    def __init__(self, folder: Path, task_id: str) -> None:
        self.home = Home(folder / "config.toml", folder)
        repository = str(folder / "repository.git")
        task = Task(
            id=task_id,
            title=task_id,
            goal=Goal(task_id),
            repo=repository,
            git_dir=repository,
            worktree=str(folder / task_id),
            branch=task_id,
            target=None,
            base="HEAD",
        )
        self.worktree = Worktree(task, self.home, Git(Path(task.worktree), _PLAIN_GIT))
        self._id, self._side = "", Side(is_home=False)
        self._lineage: Lineage | None = None
        self._modules: set[Path] = set()  # the Python files that have changed

    def open(self, keep: str | None, object_format: str) -> MirrorState:
        self._side, self._lineage = Side(is_home=False), None
        self._id, _, tree = self._read(self.home.data / "agreed").partition(" ")
        if self._id == keep and self.worktree.intact:
            with contextlib.suppress(AgentViewError, OSError):  # a command or a crash has left it past mending
                return self._go_back_to(tree)
        self._make(object_format)
        return MirrorState(self._id, None, [], {})

    def receive(self, lineage: Lineage, shipment: Shipment, cargo: IO[bytes]) -> list[bytes]:
        """Returns the files whose change here gave way to one at home."""
        worktree, side, moved = self.worktree, self._side, lineage != self._lineage
        side.unpack(worktree, shipment, cargo)
        if moved:
            self._describe(lineage)
        if side.tree is None:
            self._move_head(lineage, "-u")
            side.tree = worktree.git("rev-parse", "HEAD^{tree}")
        changes = self._note_changes(side.tree, shipment.tree)
        self._reveal({change.path for change in changes})
        overruled = side.take(worktree, shipment, cargo)
        if moved:
            self._move_head(lineage)
            changes = differences(worktree.repository, lineage.head, shipment.tree)
        follow_in_index(worktree, changes)
        self._lineage = lineage
        self.worktree = replace(worktree, task=structs.replace(worktree.task, base=lineage.base, tree=shipment.tree))
        self._agree()
        self._drop_bytecode()
        return overruled

    def collect(self, cargo: IO[bytes]) -> Shipment:
        tree, files = self._side.look(self.worktree)
        self._note_changes(self._side.tree or tree, tree)
        shipment = self._side.pack(self.worktree, tree, files, cargo)
        self._agree()
        return shipment

    def drop(self, name: str) -> None:
        if self._read(self.home.data / "agreed").startswith(f"{name} "):
            trash.delete(self.home.data)

    def _go_back_to(self, tree: str) -> MirrorState:
        worktree, side = self.worktree, self._side
        for lock in (*worktree.git_dir.glob("worktrees/*/*.lock"), *worktree.git_dir.glob("refs/**/*.lock")):
            lock.unlink()
        worktree.git("rev-list", "--objects", "--quiet", "HEAD", tree)  # fails if any of that is missing
        now, files = side.look(worktree)
        if now != tree:
            self._note_changes(now, tree)
            snapshots.private_index(worktree)("read-tree", "--reset", "-u", tree)
            files = side.look(worktree)[1]
        side.tree, side.files = tree, files
        return MirrorState(self._id, tree, self._read(worktree.git_dir / "shallow").split(), files)

    def _make(self, object_format: str) -> None:
        worktree, self._id = self.worktree, secrets.token_hex(8)
        (self.home.data / "agreed").unlink(missing_ok=True)
        trash.delete(self.home.data)
        admin = worktree.git_dir / "worktrees" / worktree.path.name
        for folder in (worktree.path, worktree.folder, worktree.git_dir / "info", admin):
            folder.mkdir(parents=True)
        worktree.gateway.at(worktree.git_dir)("init", "--bare", "--template=", f"--object-format={object_format}")
        # By hand, since `git worktree add` needs a commit.
        (worktree.path / ".git").write_bytes(b"gitdir: %s\n" % admin)
        (admin / "gitdir").write_bytes(b"%s\n" % (worktree.path / ".git"))
        (admin / "commondir").write_text("../..\n")
        (admin / "HEAD").write_text("ref: refs/heads/unborn\n")
        worktree.provided.write(worktree.folder)

    def _describe(self, lineage: Lineage) -> None:
        shallow = self.worktree.git_dir / "shallow"
        commits = sorted({*self._read(shallow).split(), lineage.head, lineage.base})
        shallow.write_text("".join(f"{commit}\n" for commit in commits))
        (self.worktree.git_dir / "info/exclude").write_bytes(lineage.excludes)
        self.worktree.provide(private=list(map(os.fsdecode, lineage.private)))

    def _move_head(self, lineage: Lineage, *options: str) -> None:
        git = self.worktree.git
        git("update-ref", "--no-deref", lineage.ref, lineage.head)
        if lineage.ref != "HEAD":
            git("symbolic-ref", "HEAD", lineage.ref)
        git("read-tree", "--reset", *options, lineage.head)
        git.attempt("update-index", "-q", "--refresh")  # which a confined `git status` could not save

    def _agree(self) -> None:
        draft = self.home.data / "agreed.new"
        draft.write_text(f"{self._id} {self._side.tree}")
        draft.replace(self.home.data / "agreed")

    def _note_changes(self, old: str, new: str) -> list[Difference]:
        changes = differences(self.worktree.repository, old, new) if old != new else []
        self._modules |= {self.worktree.path / change.path for change in changes if change.path.endswith(".py")}
        return changes

    def _reveal(self, paths: set[str]) -> None:
        """Git refuses to replace a file that the set-up changed and hid from it."""
        worktree = self.worktree
        if revealed := paths & (hidden := worktree.provided.hidden).keys():
            worktree.provide(hidden={path: digest for path, digest in hidden.items() if path not in revealed})
            flags.reveal_edited(worktree.git, worktree, list(revealed))

    def _drop_bytecode(self) -> None:
        """Python trusts its cache for a file of the same size that was written in the same second."""
        for module in self._modules:
            if (cache := module.with_name("__pycache__")).resolve() == cache:
                for stale in (file for file in cache.glob("*.pyc") if file.name.startswith(f"{module.stem}.")):
                    stale.unlink(missing_ok=True)

    def _read(self, file: Path) -> str:
        with contextlib.suppress(FileNotFoundError):
            return file.read_text()
        return ""

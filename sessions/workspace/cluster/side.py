"""Keeps a worktree and its mirror alike, by sending what has changed since they last were. Everything here blocks."""

import os
import stat
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO

from sessions.workspace.cluster import loose_files
from sessions.workspace.cluster.loose_files import Stamped
from sessions.workspace.cluster.messages import Shipment
from sessions.workspace.git.gateway import GitError
from sessions.workspace.git.trees import Difference, differences, tree_with
from sessions.workspace.worktree import snapshots
from sessions.workspace.worktree.worktree import Worktree


@dataclass
class Side:
    """`tree` and `files` are what both sides last had. Where both have changed a file since, home's change stands."""

    is_home: bool
    tree: str | None = None
    files: Stamped = field(default_factory=dict)
    withheld: Stamped = field(default_factory=dict)  # files that hold a key
    _index: str | None = None  # the private index that is known to have held `tree`

    def look(self, worktree: Worktree) -> tuple[str, Stamped]:
        scan, git = snapshots.scan(worktree), snapshots.private_index(worktree)
        self._index = git.variables["GIT_INDEX_FILE"]
        ignored = git.paths("ls-files", "--others", "--exclude-standard", "--ignored", "--directory")
        return scan.tree, loose_files.survey(worktree.path, [*ignored, *scan.left_out])

    def pack(
        self,
        worktree: Worktree,
        tree: str,
        files: Stamped,
        cargo: IO[bytes],
        commits: Collection[str] = (),
        keys: Sequence[bytes] = (),
    ) -> Shipment:
        """What takes the other side to these. `commits` go too, without their history."""
        if tree != self.tree or commits:
            wanted = [*(f"--shallow {commit}" for commit in commits), *commits, tree]
            lines = "".join(f"{line}\n" for line in (*wanted, *([f"^{self.tree}"] if self.tree else [])))
            git = worktree.repository.using("pack.useBitmaps=false", "pack.useSparse=false")
            if (packed := git.attempt("pack-objects", "--revs", "--stdout", "-q", "--window=0", stdin=lines)).status:
                raise GitError("pack-objects", packed)
            cargo.write(os.fsencode(packed.out))
        root, size, sent = worktree.path.resolve(), cargo.tell(), []
        self.withheld = dict(self.withheld.items() & files.items())
        # These are still there, and must not be deleted on the other side, where their folder may be no cache.
        now = {name: self.files[name] for name in self.files.keys() - files.keys() if loose_files.is_cached(root, name)}
        for name, stamp in sorted(files.items()):
            if self.files.get(name) == stamp:
                now[name] = stamp
            elif self.withheld.get(name) != stamp:
                worktree.gateway.check_cancel()
                start = cargo.tell()
                try:
                    if loose_files.load(loose_files.place_of(root, name), stamp, cargo, keys):
                        sent.append((name, stamp, cargo.tell() - start))
                        now[name] = stamp
                        continue
                    self.withheld[name] = stamp
                except (FileNotFoundError, NotADirectoryError, PermissionError):  # gone meanwhile, or unreadable
                    pass
                cargo.truncate(cargo.seek(start))
        removed = sorted(self.files.keys() - now.keys(), reverse=True)
        self.tree, self.files = tree, now
        return Shipment(tree, size, removed, sent)

    def unpack(self, worktree: Worktree, shipment: Shipment, cargo: IO[bytes]) -> None:
        if shipment.pack:
            how = ("unpack-objects", "-q", "--strict") if self.is_home else ("index-pack", "--stdin")
            worktree.repository(*how, stdin=os.fsdecode(cargo.read(shipment.pack)))

    def take(self, worktree: Worktree, shipment: Shipment, cargo: IO[bytes]) -> list[bytes]:
        """After `unpack`. Returns the files whose change on the worker gave way."""
        root, overruled = worktree.path.resolve(), []

        def may_change(name: bytes) -> bool:
            here = loose_files.stamp_of(loose_files.place_of(root, name))
            if clash := here is not None and here != self.files.get(name) and not stat.S_ISDIR(here.mode):
                overruled.append(name)
            return not (clash and self.is_home)

        for name in shipment.removed:
            if may_change(name):
                loose_files.remove(loose_files.place_of(root, name))
            self.files.pop(name, None)
        overruled += self._switch(worktree, shipment.tree)
        for name, stamp, size in shipment.files:
            end = cargo.tell() + size
            if not stat.S_ISDIR(stamp.mode) and self._would_replace_withheld(name):
                overruled.append(name)
            elif may_change(name):
                loose_files.put(loose_files.place_of(root, name), stamp, cargo, size)
            self.files[name] = stamp
            cargo.seek(end)
        return overruled

    def _would_replace_withheld(self, file: bytes) -> bool:
        """The worker never had those, and git writes over an ignored file without a word."""
        return any(one.startswith(file + b"/") or (file + b"/").startswith(one + b"/") for one in self.withheld)

    def _switch(self, worktree: Worktree, new: str) -> list[bytes]:
        old, self.tree = self.tree, new
        if old is None or old == new:
            return []
        git = snapshots.private_index(worktree)
        made = (one.path for one in (differences(git, old, new) if self.withheld else ()) if not one.deletes)
        barred = {path for path in made if self._would_replace_withheld(os.fsencode(path))}
        # An index that was made again holds the last commit, and git would leave alone any file that is back to that.
        is_same_index = git.variables["GIT_INDEX_FILE"] == self._index
        if is_same_index and not barred and not git.attempt("read-tree", "-m", "-u", old, new).status:
            return []
        now = self.look(worktree)[0]
        git = snapshots.private_index(worktree)
        ours, theirs = {change.path: change for change in differences(git, old, now)}, differences(git, old, new)
        clashes = {one.path for one in theirs if ours.get(one.path, one) != one}
        clashes |= barred | _file_or_folder(ours.values(), theirs)
        taken = [one for one in theirs if not (self.is_home and one.path in clashes)]
        entries = (f"{one.new_mode} {one.new_id}\t{one.path}" for one in taken)
        git("read-tree", "--reset", "-u", tree_with(git, now, entries) if taken else now)
        return sorted(map(os.fsencode, clashes))


def _file_or_folder(ours: Iterable[Difference], theirs: Iterable[Difference]) -> set[str]:
    """Their files that stand where we have made a folder, or in a folder where we have made a file."""
    files = {PurePosixPath(change.path) for change in ours if not change.deletes}
    folders = {folder for file in files for folder in file.parents}
    made = (PurePosixPath(change.path) for change in theirs if not change.deletes)
    return {str(path) for path in made if path in folders or files.intersection(path.parents)}

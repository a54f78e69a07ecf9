"""Keeps a worktree and its mirror alike, by sending what has changed since they last were. Everything here blocks."""

import os
import stat
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import IO

from sessions.workspace.cluster import loose_files
from sessions.workspace.cluster.loose_files import Stamped
from sessions.workspace.cluster.messages import Delivery
from sessions.workspace.git.gateway import GitError
from sessions.workspace.git.trees import differences, tree_with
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
    ) -> Delivery:
        """What takes the other side to these. `commits` go too, without their history."""
        if tree != self.tree or commits:
            wanted = [*(f"--shallow {commit}" for commit in commits), *commits, tree]
            lines = "".join(f"{line}\n" for line in (*wanted, *([f"^{self.tree}"] if self.tree else [])))
            git = worktree.repository.using("pack.useBitmaps=false", "pack.useSparse=false")
            if (packed := git.attempt("pack-objects", "--revs", "--stdout", "-q", "--window=0", stdin=lines)).status:
                raise GitError("pack-objects", packed)
            cargo.write(os.fsencode(packed.out))
        size, sent, now = cargo.tell(), [], {}
        for name, stamp in sorted(files.items()):
            if self.files.get(name) == stamp:
                now[name] = stamp
            elif self.withheld.get(name) != stamp:
                worktree.gateway.check_cancel()
                start = cargo.tell()
                try:
                    if loose_files.load(loose_files.place_of(worktree.path.resolve(), name), stamp, cargo, keys):
                        sent.append((name, stamp, cargo.tell() - start))
                        now[name] = stamp
                        continue
                    self.withheld[name] = stamp
                except (FileNotFoundError, NotADirectoryError, PermissionError):  # gone meanwhile, or unreadable
                    pass
                cargo.truncate(cargo.seek(start))
        removed = sorted(self.files.keys() - now.keys(), reverse=True)
        self.tree, self.files = tree, now
        return Delivery(tree, size, removed, sent)

    def unpack(self, worktree: Worktree, delivery: Delivery, cargo: IO[bytes]) -> None:
        if delivery.pack:
            how = ("unpack-objects", "-q", "--strict") if self.is_home else ("index-pack", "--stdin")
            worktree.repository(*how, stdin=os.fsdecode(cargo.read(delivery.pack)))

    def take(self, worktree: Worktree, delivery: Delivery, cargo: IO[bytes]) -> list[bytes]:
        """After `unpack`. Returns the files whose change on the worker gave way."""
        root, overruled = worktree.path.resolve(), []

        def may_change(name: bytes) -> bool:
            here = loose_files.stamp_of(loose_files.place_of(root, name))
            if clash := here is not None and here != self.files.get(name) and not stat.S_ISDIR(here.mode):
                overruled.append(name)
            return not (clash and self.is_home)

        for name in delivery.removed:
            if may_change(name):
                loose_files.remove(loose_files.place_of(root, name))
            self.files.pop(name, None)
        overruled += self._switch(worktree, delivery.tree)
        for name, stamp, size in delivery.files:
            end = cargo.tell() + size
            if may_change(name):
                loose_files.put(loose_files.place_of(root, name), stamp, cargo, size)
            self.files[name] = stamp
            cargo.seek(end)
        return overruled

    def _switch(self, worktree: Worktree, new: str) -> list[bytes]:
        old, self.tree = self.tree, new
        if old is None or old == new:
            return []
        git = snapshots.private_index(worktree)
        # An index that was made again holds the last commit, and git would leave alone any file that is back to that.
        if git.variables["GIT_INDEX_FILE"] == self._index and not git.attempt("read-tree", "-m", "-u", old, new).status:
            return []
        now = self.look(worktree)[0]
        git = snapshots.private_index(worktree)
        ours, theirs = {change.path: change for change in differences(git, old, now)}, differences(git, old, new)
        clashes = {one.path for one in theirs if ours.get(one.path, one) != one}
        taken = [one for one in theirs if not (self.is_home and one.path in clashes)]
        entries = (f"{one.new_mode} {one.new_id}\t{one.path}" for one in taken)
        git("read-tree", "--reset", "-u", tree_with(git, now, entries) if taken else now)
        return sorted(map(os.fsencode, clashes))

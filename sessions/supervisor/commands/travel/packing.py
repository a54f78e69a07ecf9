"""The git objects of an export: those that the other clone may lack, and none that holds a known secret. It blocks."""

import dataclasses
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.events import Event
from sessions.supervisor.commands.travel.contents import LFS, PACK, CarriedTask, Manifest, commits_of
from sessions.supervisor.commands.travel.redaction import IN_MEMORY_BYTES, KnownSecrets
from sessions.text import count, one_line
from sessions.workspace.git.gateway import Git
from sessions.workspace.worktree import snapshots

_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n")


class Leak(NamedTuple):
    path: str  # empty for a commit's message
    what: str

    def __str__(self) -> str:
        return f"{one_line(self.path) or 'the message of a commit'} {self.what}"


class PackEntry(NamedTuple):
    id: str
    kind: str
    size: int
    path: str

    @property
    def is_large(self) -> bool:
        return self.kind == "blob" and self.size > IN_MEMORY_BYTES


@dataclass(frozen=True)
class Packer:
    git: Git
    git_dir: Path
    secrets: KnownSecrets
    private: Collection[str]  # the paths that were copied in from the checkout, and must never be committed
    task_branches: Collection[str]
    folder: Path  # for the pack and the LFS files
    _clean: dict[str, str | None] = field(default_factory=dict)  # each such object, and the LFS file that it points to
    _committed: set[str] = field(default_factory=set)

    def pack(self, tasks: Sequence[CarriedTask], logs: dict[str, list[Event]]) -> Manifest:
        def tips(among: Iterable[CarriedTask]) -> list[str]:
            return [commit for task in among for commit in commits_of(task, logs[task.id])]

        base, folder = tasks[0].base, self.folder
        if leak := self._leak([base], edge := self._shared_edge(base)):
            note = (
                f"The unpushed commits beneath it stayed behind, since in one of them {leak}. "
                f"Only a clone that has commit {base[:12]} can import it."
            )
            edge, tasks = [base], [replace(tasks[0], notes=(*tasks[0].notes, note)), *tasks[1:]]
        tasks = [
            self._flattened(task, leak) if (leak := self._leak(tips([task]), [*edge, task.base])) else task
            for task in tasks
        ]
        if leak := self._leak(wanted := tips(tasks), edge):
            raise AgentViewError(
                f"Task {tasks[0].id} was not exported: {leak}. Take that out of its files, then export it again."
            )
        revisions = _revisions(wanted, edge)
        name = self.git("pack-objects", "--quiet", "--revs", "--delta-base-offset", f"{folder}/new", stdin=revisions)
        (folder / f"new-{name}.pack").rename(folder / PACK)
        for index in folder.glob(f"new-{name}.*"):
            index.unlink()
        if lacking := self._copy_lfs(self._entries(wanted, edge), folder / LFS):
            note = f"{count(lacking, 'Git LFS file')} stayed behind, as its own repository had not fetched them."
            tasks[0] = replace(tasks[0], notes=(*tasks[0].notes, note))
        return Manifest(tasks=tuple(tasks), needs=tuple(sorted({*edge, *self._boundary("--stdin", stdin=revisions)})))

    def _shared_edge(self, base: str) -> list[str]:
        """The latest commits behind the base that another clone can fetch: from a remote, or else from this one."""
        own = [f"--exclude={branch}" for branch in self.task_branches]
        for shared in (["--remotes"], [*own, "--branches"]):
            if not self.git("rev-list", "--max-count=1", base, "--not", *shared, "--"):
                return [base]
            if edge := self._boundary(base, "--not", *shared, "--"):
                return edge
        return [base]

    def _boundary(self, *revisions: str, stdin: str | None = None) -> list[str]:
        listed = self.git("rev-list", "--boundary", *revisions, stdin=stdin).split()
        return [commit[1:] for commit in listed if commit.startswith("-")]

    def _flattened(self, task: CarriedTask, leak: Leak) -> CarriedTask:
        """With only its present files, on top of its base."""
        tree, message = f"{task.snapshot}^{{tree}}", f"{snapshots.SUBJECT}{task.id}"
        commit = self.git.using(**snapshots.IDENTITY)(
            "commit-tree", "--no-gpg-sign", "-p", task.base, "-m", message, tree
        )
        note = f"Its checkpoints and commits stayed behind, since in one of them {leak}. Its present files travel."
        return replace(task, snapshot=commit, flattened=True, notes=(*task.notes, note))

    def _leak(self, tips: list[str], edge: list[str]) -> Leak | None:
        entries = [each for each in self._entries(tips, edge) if each.id not in self._clean]
        folders = tuple(f"{path}/" for path in self.private)
        if private := next((it for it in entries if it.path in self.private or it.path.startswith(folders)), None):
            return Leak(private.path, "is a private file from your checkout")
        for entry, content in self._read(entries):
            pointer = _POINTER.match(content) if isinstance(content, bytes) else None
            large_file = pointer[1].decode() if pointer else None
            found = self.secrets.found_in(content)
            if large_file and (file := lfs_file(self.git_dir, large_file)).is_file():
                found += self.secrets.found_in(file)
            if value := next((each for each in found if not self._is_committed(each, edge)), None):
                return Leak(entry.path, f"has the value of {self.secrets.sources[value]}")
            self._clean[entry.id] = large_file
        return None

    def _is_committed(self, value: str, edge: list[str]) -> bool:
        """What every clone has already is no secret, such as the password of a database for tests."""
        search = ("grep", "--quiet", "--fixed-strings", "-f", "-", *edge, "--")
        if value not in self._committed and "\n" not in value and not self.git.attempt(*search, stdin=value).status:
            self._committed.add(value)
        return value in self._committed

    def _entries(self, tips: list[str], edge: list[str]) -> list[PackEntry]:
        if not (listed := self.git("rev-list", "--objects", "--stdin", stdin=_revisions(tips, edge))):
            return []
        fields = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(rest)"
        rows = (line.split(" ", 3) for line in self.git("cat-file", fields, stdin=f"{listed}\n").split("\n"))
        return [PackEntry(name, kind, int(size), path) for name, kind, size, path in rows]

    def _read(self, entries: list[PackEntry]) -> Iterator[tuple[PackEntry, bytes | Path]]:
        for batch in _batches([each for each in entries if not each.is_large]):
            printed = self.git("cat-file", "--batch=%(objectname)", stdin="".join(f"{each.id}\n" for each in batch))
            data, at = os.fsencode(printed), 0
            for entry in batch:
                at += len(entry.id) + 1
                yield entry, data[at : at + entry.size]
                at += entry.size + 1
        scratch = dataclasses.replace(self.git, folder=self.folder.parent)
        for entry in (each for each in entries if each.is_large):
            yield entry, (file := scratch.folder / scratch("unpack-file", entry.id))
            file.unlink()

    def _copy_lfs(self, entries: list[PackEntry], folder: Path) -> int:
        """Returns how many this repository lacks."""
        files = {lfs_file(self.git_dir, name) for each in entries if (name := self._clean[each.id])}
        for file in (present := list(filter(Path.is_file, files))):
            folder.mkdir(exist_ok=True)
            shutil.copyfile(file, folder / file.name)
        return len(files) - len(present)


def lfs_file(git_dir: Path, name: str) -> Path:
    return git_dir / "lfs" / "objects" / name[:2] / name[2:4] / name


def _revisions(tips: list[str], edge: list[str]) -> str:
    return "".join([*(f"{commit}\n" for commit in tips), *(f"^{commit}\n" for commit in edge)])


def _batches(entries: list[PackEntry]) -> Iterator[list[PackEntry]]:
    batch, size = list[PackEntry](), 0
    for entry in entries:
        batch.append(entry)
        if (size := size + entry.size) > IN_MEMORY_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

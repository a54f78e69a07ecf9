"""Which tasks would conflict with each other. A task is paired anew only when its work changes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from sessions.task import Conflict
from sessions.text import well_formed
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.trees import ABSENT, Difference
from sessions.workspace.merging import hunks, threeway
from sessions.workspace.merging.hunks import ChangedLines

CROWD = 10  # from this many tasks in one file, reading each one's hunks costs less than merging every pair
_SET_ASIDE = re.compile(r"~[\w-]*[0-9a-f]{40}$")  # git's name for a file that a folder has displaced


@dataclass(eq=False)
class Work:
    commit: str
    base: str
    changes: Mapping[str, Difference]  # by path
    edits: dict[str, tuple[ChangedLines, ...] | None] = field(default_factory=dict)  # of the paths that have been read

    @cached_property
    def paths(self) -> set[str]:
        return set(self.changes)

    @cached_property
    def folders(self) -> set[str]:
        return {str(folder) for path in self.changes for folder in PurePosixPath(path).parents}

    @cached_property
    def adds(self) -> bool:
        return any(change.old_mode == ABSENT for change in self.changes.values())

    @cached_property
    def may_rename(self) -> bool:
        return self.adds and any(change.new_mode == ABSENT for change in self.changes.values())

    def way_with(self, path: str) -> Difference | None:
        """Works that change a path in the same way cannot conflict there. None, where a rename might make them."""
        return None if self.may_rename else self.changes.get(path)

    def edit(self, git: Git, path: str) -> tuple[ChangedLines, ...] | None:
        if path not in self.edits:
            self.edits[path] = hunks.hunks_of(git, self.base, self.commit, self.changes[path])
        return self.edits[path]


_Changers = Mapping[str, Mapping[Difference | None, list[str]]]  # tasks, by path and then by way


class Entrant(NamedTuple):
    work: Work
    target: str | None
    group: str | None


class Rivalries:
    def __init__(self, git_dir: str) -> None:
        self._git_dir = git_dir
        self._entrants: Mapping[str, Entrant] = {}
        self._clashes: dict[str, dict[str, Conflict]] = {}  # by task, and then by rival

    def among(self, git: Git, entrants: Mapping[str, Entrant]) -> dict[str, list[Conflict]]:
        """Each task's conflicts, in the order of `entrants`."""
        kept = {name for name, entrant in entrants.items() if self._entrants.get(name) == entrant}
        clashes: dict[str, dict[str, Conflict]] = {
            name: {other: clash for other, clash in self._clashes[name].items() if other in kept} for name in kept
        } | {name: {} for name in entrants.keys() - kept}
        for one, other, files in self._judge(git, entrants, kept) if len(kept) < len(entrants) else ():
            if files:
                clashes[one][other], clashes[other][one] = Conflict(other, files), Conflict(one, files)
        self._entrants, self._clashes = entrants, clashes
        places = {name: place for place, name in enumerate(entrants)}
        return {name: [its[other] for other in sorted(its, key=places.__getitem__)] for name, its in clashes.items()}

    def _judge(
        self, git: Git, entrants: Mapping[str, Entrant], kept: set[str]
    ) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """Each new pair that could conflict, with the files in which it does."""
        changers: _Changers = defaultdict(lambda: defaultdict(list))
        for name, entrant in entrants.items():
            for path in entrant.work.changes:
                changers[path][entrant.work.way_with(path)].append(name)
        many = (path for path, ways in changers.items() if sum(map(len, ways.values())) >= CROWD)
        crowded = hunks.drivers(git, list(many))
        unsure = []
        for one, other in _new_pairs(entrants, changers, kept):
            if (files := _by_hunks(git, entrants[one].work, entrants[other].work, crowded)) is None:
                unsure.append((one, other))
            else:
                yield one, other, files
        commits = [(entrants[one].work.commit, entrants[other].work.commit) for one, other in unsure]
        for (one, other), merged in zip(unsure, threeway.try_merges(git, self._git_dir, commits), strict=True):
            ours, theirs, paths = entrants[one].work, entrants[other].work, merged.conflicts
            if ours.base != theirs.base:  # the later base's own changes are the target's, and not the task's
                paths = tuple(path for path in map(_own_name, paths) if path in ours.changes and path in theirs.changes)
            yield one, other, shown(paths)


def shown(files: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(well_formed(_own_name(file)) for file in files))


def _own_name(file: str) -> str:
    return _SET_ASIDE.sub("", file)


def _new_pairs(entrants: Mapping[str, Entrant], changers: _Changers, kept: set[str]) -> Iterator[tuple[str, str]]:
    """Those that changed one path in different ways, or of which one has a file where the other has a folder."""
    inside = defaultdict(list)
    for name, entrant in entrants.items():
        for folder in entrant.work.folders:
            inside[folder].append(name)
    paired = set(kept)
    for name in (name for name in entrants if name not in kept):
        work, target, group = entrants[name]
        near = {
            other
            for path in (*work.changes, *work.folders)
            for way, others in changers.get(path, {}).items()
            if way is None or way != work.way_with(path) or path in work.folders
            for other in others
        }
        near.update(other for path in work.changes for other in inside.get(path, ()))
        for other in near & paired:
            # Attempts at one Goal are alternatives.
            if entrants[other].target == target and (group is None or entrants[other].group != group):
                yield other, name
        paired.add(name)


def _by_hunks(git: Git, ours: Work, theirs: Work, crowded: Mapping[str, str]) -> tuple[str, ...] | None:
    """The files in conflict, if all that the two share is plain edits of crowded files. Otherwise git must say."""
    if (ours.may_rename and theirs.adds) or (theirs.may_rename and ours.adds):
        return None
    if not (ours.folders.isdisjoint(theirs.paths) and theirs.folders.isdisjoint(ours.paths)):
        return None
    files = []
    for path in sorted(ours.paths & theirs.paths):
        one, other = ours.changes[path], theirs.changes[path]
        if path not in crowded or one.old_id != other.old_id or one.new_mode != other.new_mode:
            return None
        if not ((here := ours.edit(git, path)) and (there := theirs.edit(git, path))):
            return None
        if crowded[path] == "text" and hunks.collide(here, there):
            files.append(well_formed(path))
    return tuple(files)

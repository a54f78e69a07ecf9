"""Which of a repository's tasks would conflict, with their target or with each other."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sessions.task import Conflict, Task
from sessions.text import well_formed
from sessions.workspace.git.gateway import Git, GitError
from sessions.workspace.git.repository import HEADS
from sessions.workspace.merging import threeway
from sessions.workspace.merging.files import differences
from sessions.workspace.merging.plan import work_commit
from sessions.workspace.merging.threeway import Merged

_SET_ASIDE = re.compile(r"~[\w-]*[0-9a-f]{40}$")  # git's name for a file that a folder has displaced


@dataclass(frozen=True)
class Forecast:
    conflicts: tuple[Conflict, ...] = ()
    absorbed: bool = False  # merging would not change the target
    outdated: bool = False  # the task's branch holds other files than its latest checkpoint
    base: str | None = None  # where its own work begins, which a merge made by hand moves
    tip: str | None = None  # of its target


@dataclass(frozen=True)
class _Work:
    commit: str
    base: str
    paths: frozenset[str]  # those that it changed


@dataclass(frozen=True)
class _Landing:
    base: str
    merged: Merged


def ref_marks(git_dir: str, tasks: Iterable[Task]) -> list[object]:
    """Values that change whenever a task's branch or target moves. Getting them starts no process."""
    marks: list[object] = []
    for name in sorted({name for task in tasks for name in (task.branch, task.target) if name}):
        with contextlib.suppress(OSError):
            marks.append((name, Path(git_dir, HEADS, name).read_bytes()))
    for table in ("packed-refs", "reftable/tables.list"):
        with contextlib.suppress(OSError):
            found = Path(git_dir, table).stat()
            marks.append((found.st_ino, found.st_mtime_ns))
    return marks


class Forecaster:
    """Remembers the last round's answers by commit id, so that only what has changed costs anything."""

    def __init__(self, git_dir: str) -> None:
        self._git_dir = git_dir
        self._works: dict[tuple[str | None, ...], _Work] = {}
        self._on_target: dict[tuple[str, str, str], _Landing] = {}
        self._between: dict[tuple[str, str], Merged] = {}

    def forecasts(self, git: Git, tasks: Sequence[Task]) -> dict[str, Forecast]:
        names = list({HEADS + name for task in tasks for name in (task.branch, task.target) if name})
        commits = dict(zip(names, git.resolve(*names), strict=True))
        trees = dict(zip(names, git.resolve(*(f"{name}^{{tree}}" for name in names)), strict=True))
        works = self._gather(git, tasks, commits)
        tips = {task.id: tip for task in tasks if task.id in works and (tip := commits.get(f"{HEADS}{task.target}"))}
        landings = self._land(git, works, tips)
        absorbed = {
            task.id
            for task in tasks
            if task.id in landings and landings[task.id].merged == Merged(trees[f"{HEADS}{task.target}"] or "")
        }
        clashes = self._clashes(git, [task for task in tasks if task.id in works and task.id not in absorbed], works)
        forecasts = {}
        for task in tasks:
            landing = landings.get(task.id)
            files = landing.merged.conflicts if landing else ()
            forecasts[task.id] = Forecast(
                conflicts=(*([Conflict(task.target or "", _shown(files))] if files else []), *clashes[task.id]),
                absorbed=task.id in absorbed,
                outdated=trees[HEADS + task.branch] not in (None, task.tree),
                base=landing.base if landing and task.id not in absorbed else None,
                tip=commits.get(f"{HEADS}{task.target}") if task.target else None,
            )
        return forecasts

    def _gather(self, git: Git, tasks: Sequence[Task], commits: dict[str, str | None]) -> dict[str, _Work]:
        known, self._works, works = self._works, {}, {}
        for task in tasks:
            key = (task.tree, task.base, commits[HEADS + task.branch])
            with contextlib.suppress(GitError):  # one task's lost objects say nothing about the others
                works[task.id] = self._works[key] = known.get(key) or _work_of(git, task)
        return works

    def _land(self, git: Git, works: dict[str, _Work], tips: dict[str, str]) -> dict[str, _Landing]:
        wanted = {task_id: (works[task_id].commit, works[task_id].base, tip) for task_id, tip in tips.items()}
        new = {key: threeway.sides(git, *key) for key in wanted.values() if key not in self._on_target}
        merges = threeway.try_merges(git, self._git_dir, [sides.commits for sides in new.values()])
        known = self._on_target | {key: _Landing(new[key].base, one) for key, one in zip(new, merges, strict=True)}
        self._on_target = {key: known[key] for key in wanted.values()}
        return {task_id: known[key] for task_id, key in wanted.items()}

    def _clashes(self, git: Git, tasks: list[Task], works: dict[str, _Work]) -> defaultdict[str, list[Conflict]]:
        rivals = [(one.id, other.id) for one, other in _overlapping(tasks, works) if _both_may_land(one, other)]
        wanted = {(works[one].commit, works[other].commit) for one, other in rivals}
        new = [pair for pair in wanted if pair not in self._between]
        known = self._between | dict(zip(new, threeway.try_merges(git, self._git_dir, new), strict=True))
        self._between = {pair: known[pair] for pair in wanted}
        clashes = defaultdict(list)
        for one, other in rivals:
            ours, theirs = works[one], works[other]
            files = _shown(known[ours.commit, theirs.commit].conflicts)
            if ours.base != theirs.base:  # the later base's own changes are the target's, and not the task's
                files = tuple(file for file in files if file in ours.paths and file in theirs.paths)
            if files:
                clashes[one].append(Conflict(other, files))
                clashes[other].append(Conflict(one, files))
        return clashes


def _work_of(git: Git, task: Task) -> _Work:
    commit = work_commit(git, task)
    return _Work(commit, task.base, frozenset(well_formed(one.path) for one in differences(git, task.base, commit)))


def _overlapping(tasks: list[Task], works: dict[str, _Work]) -> list[tuple[Task, Task]]:
    """The pairs that changed one path, or of which one has a file where the other has a folder."""
    changers = defaultdict(list)
    for number, task in enumerate(tasks):
        for path in works[task.id].paths:
            changers[path].append(number)
    pairs = {pair for numbers in set(map(tuple, changers.values())) for pair in itertools.combinations(numbers, 2)}
    for path, numbers in changers.items():
        above = [number for folder in PurePosixPath(path).parents for number in changers.get(str(folder), ())]
        pairs.update((min(pair), max(pair)) for pair in itertools.product(numbers, above) if pair[0] != pair[1])
    return [(tasks[one], tasks[other]) for one, other in sorted(pairs)]


def _both_may_land(one: Task, other: Task) -> bool:
    """Attempts at one Goal are alternatives."""
    return one.target == other.target and (one.group is None or one.group != other.group)


def _shown(files: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(well_formed(_SET_ASIDE.sub("", file)) for file in files))

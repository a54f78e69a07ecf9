"""Which of a repository's tasks would conflict, with their target or with each other."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sessions.task import Conflict, Task
from sessions.workspace.git.gateway import Git, GitError
from sessions.workspace.git.repository import HEADS
from sessions.workspace.git.trees import differences
from sessions.workspace.merging import threeway
from sessions.workspace.merging.plan import Tip, branch_tips, plain_works, work_commit
from sessions.workspace.merging.rivals import Entrant, Rivalries, Work, shown
from sessions.workspace.merging.threeway import Merged, Sides


@dataclass(frozen=True)
class Forecast:
    conflicts: tuple[Conflict, ...] = ()
    absorbed: bool = False  # merging would not change the target
    outdated: bool = False  # the task's branch holds other files than its latest checkpoint
    base: str | None = None  # where its own work begins, which a merge made by hand moves
    tip: str | None = None  # of its target


class _Key(NamedTuple):
    """All that a task's `Work` follows from."""

    tree: str | None
    base: str
    head: str | None  # of its branch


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
        self._works: dict[_Key, Work] = {}
        self._on_target: dict[tuple[Work, str], _Landing] = {}
        self._rivalries = Rivalries(git_dir)

    def forecasts(self, git: Git, tasks: Sequence[Task]) -> dict[str, Forecast]:
        branches = branch_tips(git, (name for task in tasks for name in (task.branch, task.target) if name))
        tips = {task.id: tip for task in tasks if task.target and (tip := branches[task.target].commit)}
        keys = {task.id: _Key(task.tree, task.base, branches[task.branch].commit) for task in tasks}
        stale = [task for task in tasks if (self._works.get(keys[task.id]), tips.get(task.id)) not in self._on_target]
        plain = _plain_works(git, stale, tips, branches)
        works = self._gather(git, tasks, keys, plain)
        landings = self._land(git, works, tips, keys, plain)
        absorbed = {
            task.id
            for task in tasks
            if task.id in landings and landings[task.id].merged == Merged(branches[task.target or ""].tree or "")
        }
        rivals = (task for task in tasks if task.id in works and task.id not in absorbed)
        clashes = self._rivalries.among(git, {it.id: Entrant(works[it.id], it.target, it.group) for it in rivals})
        forecasts = {}
        for task in tasks:
            landing = landings.get(task.id)
            files = landing.merged.conflicts if landing else ()
            forecasts[task.id] = Forecast(
                conflicts=(*([Conflict(task.target or "", shown(files))] if files else []), *clashes.get(task.id, ())),
                absorbed=task.id in absorbed,
                outdated=branches[task.branch].tree not in (None, task.tree),
                base=landing.base if landing and task.id not in absorbed else None,
                tip=tips.get(task.id),
            )
        return forecasts

    def _gather(
        self, git: Git, tasks: Sequence[Task], keys: Mapping[str, _Key], plain: Mapping[str, str]
    ) -> dict[str, Work]:
        works = {}
        for task in tasks:
            with contextlib.suppress(GitError):  # one task's lost objects say nothing about the others
                key = keys[task.id]
                works[task.id] = self._works.get(key) or _work_of(git, task, key.head, plain.get(task.id))
        self._works = {keys[task_id]: work for task_id, work in works.items()}
        return works

    def _land(
        self,
        git: Git,
        works: Mapping[str, Work],
        tips: Mapping[str, str],
        keys: Mapping[str, _Key],
        plain: Mapping[str, str],
    ) -> dict[str, _Landing]:
        wanted = {task_id: (works[task_id], tip) for task_id, tip in tips.items() if task_id in works}
        known, new = dict(self._on_target), {}
        for task_id, (work, tip) in wanted.items():
            if (work, tip) in known:
                continue
            key = keys[task_id]
            if key.tree and tip == key.base and (task_id in plain or key.head == tip):  # a fast-forward
                known[work, tip] = _Landing(tip, Merged(key.tree))
            elif task_id in plain:
                new[work, tip] = Sides(work.base, (plain[task_id], tip))
            else:
                new[work, tip] = threeway.sides(git, work.commit, work.base, tip)
        merges = threeway.try_merges(git, self._git_dir, [sides.commits for sides in new.values()])
        known |= {pair: _Landing(new[pair].base, one) for pair, one in zip(new, merges, strict=True)}
        self._on_target = {pair: known[pair] for pair in wanted.values()}
        return {task_id: known[pair] for task_id, pair in wanted.items()}


def _plain_works(
    git: Git, tasks: Sequence[Task], tips: Mapping[str, str], branches: Mapping[str, Tip]
) -> dict[str, str]:
    plain: dict[str, str] = {}
    for tip in {tips[task.id] for task in tasks if task.id in tips}:
        with contextlib.suppress(GitError):  # then each task is taken by itself
            plain |= plain_works(git, [task for task in tasks if tips.get(task.id) == tip], tip, branches)
    return plain


def _work_of(git: Git, task: Task, head: str | None, plain: str | None) -> Work:
    commit = plain or work_commit(git, task, head)
    return Work(commit, task.base, {change.path: change for change in differences(git, task.base, commit)})

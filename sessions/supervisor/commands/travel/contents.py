"""What an export holds. Names and fields are part of its format, and a new field needs a default."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from goals import Goal
from sessions.events import Checkpoint, Event
from sessions.task import Attachment, Ending, Issue, Landed, Letter, Limits, Pending, ReviewFinding, State, Team, Usage

_T = TypeVar("_T")

PACK, LFS = "git.pack", "lfs"  # in an export
FOLDERS = ("output", "team")  # those in a task's own folder that travel
_NOT_PROSE = frozenset(
    (
        *("type", "state", "kind", "status", "purpose", "id", "call_id", "pending_id", "file", "output", "digest"),
        *("commit", "tree", "base", "snapshot", "before", "after"),
    )
)


class CarriedTask(Struct, frozen=True, kw_only=True):
    """All that travels of a task's row. A field that `Task` has too means the same here."""

    id: str
    title: str
    state: State
    pending: Pending | None = None
    error: str | None = None
    ending: Ending | None = None
    goal: Goal
    summary: str | None = None
    summaries: tuple[str, ...] = ()
    subject: str | None = None

    repo: str
    folder: str = ""
    worktree: str
    branch: str
    target: str | None
    base: str
    check: str | None = None
    review: tuple[ReviewFinding, ...] | None = None
    reviewer: str | None = None
    landed: Landed | None = None
    issue: Issue | None = None

    model: str | None = None
    agent: str | None = None
    planning: bool = False
    plan: str | None = None
    depends_on: tuple[str, ...] = ()
    group: str | None = None
    listed_as: tuple[str, ...] = ()
    lead: bool = False
    team: Team | None = None
    parent: str | None = None
    part_name: str | None = None

    waiting: tuple[str, ...] = ()
    letters: tuple[Letter, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    instruction: str | None = None
    usage: Usage = Usage()
    steps: int = 0
    seconds: float = 0.0
    limits: Limits = Limits()
    created_at: float  # which tells it from other tasks on any machine, whatever its id is there
    changed_at: float

    snapshot: str | None = None  # the commit of its files, whose first parent is its branch; None until it starts
    flattened: bool = False  # its checkpoints and commits stayed behind
    task_folder: str = ""  # where its saved output was
    awaited: dict[str, float] = {}  # the `created_at` of each of `depends_on`
    notes: tuple[str, ...] = ()  # what stayed behind


class Manifest(Struct, frozen=True, kw_only=True):
    tasks: tuple[CarriedTask, ...]  # one task, or a lead and then its parts
    needs: tuple[str, ...]  # the commits that the pack builds on


@dataclass(frozen=True)
class Unpacked:
    """One export, unpacked."""

    manifest: Manifest
    logs: dict[str, list[Event]]  # by task
    folder: Path  # has the pack, the LFS files, and each task's `FOLDERS` under its id


def kept_checkpoints(task: CarriedTask, log: list[Event]) -> list[Checkpoint]:
    """Those that can be rewound to."""
    taken = [] if task.flattened else [event for event in log if isinstance(event, Checkpoint)]
    return taken[max((place for place, point in enumerate(taken) if point.first_kept), default=0) :]


def commits_of(task: CarriedTask, log: list[Event]) -> Iterator[str]:
    """All that the task needs can be reached from these."""
    yield task.base
    yield from filter(None, [task.snapshot])
    yield from (point.commit for point in kept_checkpoints(task, log))


def reworded(value: _T, change: Callable[[str], str]) -> _T:
    """With every text in it changed, but no id or name of a file."""

    def walk(part: Any, *, ours: bool) -> Any:
        if isinstance(part, dict) and ours:
            return {key: it if key in _NOT_PROSE else walk(it, ours=key != "arguments") for key, it in part.items()}
        if isinstance(part, dict):  # a model chose these keys
            return {change(key): walk(it, ours=False) for key, it in part.items()}
        if isinstance(part, list | tuple):
            return [walk(it, ours=ours) for it in part]
        return change(part) if isinstance(part, str) else part

    return msgspec.convert(walk(msgspec.to_builtins(value), ours=True), type(value))

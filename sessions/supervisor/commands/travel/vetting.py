"""An export is outside input. Whatever in it becomes a path, an argument of git's or a look-up is checked here."""

import hashlib
import re
import time
from collections.abc import Iterator

from goals.goal import MAX_ITEMS
from sessions.events import Checkpoint, CheckRan, Event, Reply, ToolResult, UserMessage
from sessions.supervisor.commands.travel.contents import LFS, CarriedTask, Unpacked
from sessions.supervisor.core.naming import ID_PATTERN
from sessions.task import Attachment
from sessions.tools.assignments import MAX_PARTS

_OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_A_YEAR = 366 * 86_400  # seconds by which another machine's clock may be ahead
_HUGE = 10**15
_MAX_PATH_BYTES = 1000
_MAX_DEPTH = 100  # of what a model gave, which is walked by recursion


class UnsoundError(Exception):
    """Says what is wrong, to follow "It is damaged:"."""


def vet(parcel: Unpacked) -> None:
    tasks = parcel.manifest.tasks
    _require(bool(tasks) and all(ID_PATTERN.fullmatch(task.id) for task in tasks), "a task's id is not one")
    _require(len(tasks) <= MAX_PARTS + 1, f"it has more than a lead and {MAX_PARTS} parts")
    _require(len({task.id for task in tasks}) == len(tasks), "it has a task twice")
    _require(all(map(_OBJECT_ID.fullmatch, parcel.manifest.needs)), "a commit's id is not one")
    lead, *parts = tasks
    listed = [part.id for part in lead.team.parts] if lead.team else []
    is_team = all(part.parent == lead.id and not part.team for part in parts) and not lead.parent
    _require(is_team and listed == [part.id for part in parts], "its tasks are not a lead and its parts")
    for task in tasks:
        _vet_task(task, parcel.logs[task.id])
    for path in (parcel.folder / LFS).glob("*"):
        with path.open("rb") as file:
            _require(hashlib.file_digest(file, "sha256").hexdigest() == path.name, "an LFS file is not what it says")


def is_plain_path(path: str) -> bool:
    """It is relative, and stays below where it starts."""
    return len(path.encode()) <= _MAX_PATH_BYTES and all(
        name not in ("", ".", "..") and "\0" not in name and len(name.encode()) < 256 for name in path.split("/")
    )


def _vet_task(task: CarriedTask, log: list[Event]) -> None:
    of = f"of task {task.id}"
    _require(bool(log) and all(event.seq == seq for seq, event in enumerate(log, 1)), f"the log {of} has gaps")
    _require((task.state == "needs_input") == bool(task.pending), f"the state {of} contradicts what it waits for")
    _require(task.state != "merged" or bool(task.landed), f"the merge {of} is missing")
    _require(bool(task.snapshot) or not (task.landed or task.state == "done"), f"the files {of} are missing")
    _require(all(map(_OBJECT_ID.fullmatch, _object_ids(task, log))), f"a commit's id {of} is not one")
    names = _saved_files(task, log)
    _require(all(is_plain_path(name) and "/" not in name for name in names), f"a saved file {of} lies elsewhere")
    _require(not task.folder or is_plain_path(task.folder), f"the folder {of} lies outside its repository")
    given = ([it.native, *(call.arguments for call in it.calls)] for it in log if isinstance(it, Reply))
    _require(all(_is_shallow(each, _MAX_DEPTH) for each in given), f"a reply {of} is nested too deeply")
    places = (task.repo, task.worktree, task.task_folder)
    _require(all(place.startswith("/") for place in places), f"a path {of} is not absolute")
    _require(task.id not in task.depends_on and len(task.goal.items) <= MAX_ITEMS, f"the Goal {of} is impossible")
    moments, latest = (task.created_at, task.changed_at, *(event.at for event in log)), time.time() + _A_YEAR
    _require(all(0 <= moment < latest for moment in moments), f"a time {of} is impossible")
    usage, limits = task.usage, task.limits
    figures = (task.steps, task.seconds, usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cost or 0)
    sound = all(0 <= figure < _HUGE for figure in figures) and min(limits.steps, limits.cost, limits.minutes) > 0
    _require(sound, f"a figure {of} is impossible")


def _is_shallow(value: object, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels > 0 and all(_is_shallow(each, levels - 1) for each in inner)


def _object_ids(task: CarriedTask, log: list[Event]) -> Iterator[str]:
    yield task.base
    yield from [] if task.snapshot is None else [task.snapshot]
    yield from (task.landed.before, task.landed.after) if task.landed else ()
    for event in log:
        if isinstance(event, Checkpoint):
            yield from (event.commit, event.tree, event.base)
        elif isinstance(event, CheckRan) and event.tree:
            yield event.tree


def _saved_files(task: CarriedTask, log: list[Event]) -> Iterator[str]:
    yield from _attached(task.attachments)
    for event in log:
        if isinstance(event, UserMessage | ToolResult):
            yield from (image.file for image in event.images)
        if isinstance(event, ToolResult | CheckRan) and event.output:
            yield event.output
        if isinstance(event, Checkpoint):
            yield from _attached(event.attachments)


def _attached(attachments: tuple[Attachment, ...]) -> Iterator[str]:
    for each in attachments:
        yield from (each.file, each.image.file if each.image else each.file)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise UnsoundError(otherwise)

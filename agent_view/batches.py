"""Merges that are under way, in words. The dashboard and the command line say the same."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sessions.task import Task
from sessions.text import one_line

FAILED = "the batch failed"


def summaries(tasks: Iterable[Task]) -> list[tuple[str, ...]]:
    """For each target, such as "Landing 30 on main", "the batch failed", "checking the first 15: pytest -q"."""
    lanes = defaultdict(list)
    for task in tasks:
        if task.merging and not task.parent:  # a part's merge is its team's affair
            lanes[task.git_dir, task.merging.into].append(task)
    return [(f"Landing {len(lane)} on {one_line(into, 40)}", *_doings(lane, into)) for (_, into), lane in lanes.items()]


def stage(task: Task) -> str:
    """What is happening to one merging task. What it has in common with its batch is left to the summary."""
    if task.active:
        return "resolving"
    if task.batch and task.batch.stage != "passed":
        return task.batch.stage
    if task.batch:
        return "passed" if task.check else "committing"
    return _lowered(task.activity or "") if not _only_waits(task) else "waiting"


def _doings(lane: Sequence[Task], into: str) -> list[str]:
    doings = _of_batch([task for task in lane if task.batch], into)
    alone = next((task for task in lane if task.activity and not (task.batch or task.active or _waits(task))), None)
    if alone and not doings:
        doings = [_lowered(alone.activity or "")]
    if resolving := sum(task.active for task in lane):
        doings.append(f"{resolving} resolving")
    if asking := sum(task.pending is not None for task in lane):
        doings.append(f"{asking} waiting for you")
    return doings


def _of_batch(members: Sequence[Task], into: str) -> list[str]:
    places = [task.batch for task in members if task.batch]
    if not places:
        return []
    failed = [FAILED] if any(place.bisecting for place in places) else []
    for wanted, verb in (("checking", "checking"), ("passed", "committing")):
        if top := max((place.number for place in places if place.stage == wanted), default=0):
            which = f"all {top}" if top == places[0].size else f"the first {top}" if top > 1 else "the first"
            doing = next((task.activity for task in members if task.activity and not _waits(task)), "")
            detail = one_line(doing).removeprefix("Checking: ") if doing != "Committing" else ""
            return [*failed, f"{verb} {which}: {detail}" if detail else f"{verb} {which}"]
    return [*failed, f"checking {one_line(into, 40)} alone"]


def _waits(task: Task) -> bool:
    return (task.activity or "Waiting").startswith("Waiting")


def _only_waits(task: Task) -> bool:
    return task.activity in (None, "Waiting to merge")


def _lowered(text: str) -> str:
    return one_line(text[:1].lower() + text[1:])

"""What a task's row says, and the group that it belongs in."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from rich.cells import cell_len
from textual.content import Content

from agent_view import batches, conflicts, labels, teams
from agent_view.tui.support.text import BLANK, MUTED, diff_figures, joined, spread, styled
from agent_view.tui.support.wording import pull_facts
from sessions.task import Pending, Task
from sessions.text import count, one_line
from sessions.verdict import verdict

ONE_LINE_FROM = 68  # columns; a narrower row takes two lines, and one more for each warning
_BAR = 4
_TAG = 20
_FIGURES = 6


class Group(NamedTuple):
    heading: str
    tone: str


NEEDS_YOU = Group("NEEDS YOU", "$warning")
MERGING = Group("MERGING", "$primary")
READY = Group("READY TO MERGE", "$success")
TO_REVIEW = Group("TO REVIEW", "$foreground")  # green is kept for proof
IN_REVIEW = Group("ON GITHUB", "$secondary")
RUNNING = Group("RUNNING", "$primary")
QUEUED = Group("QUEUED", MUTED)
STOPPED = Group("STOPPED", MUTED)
HISTORY = Group("HISTORY", MUTED)
GROUPS = (NEEDS_YOU, MERGING, READY, TO_REVIEW, IN_REVIEW, RUNNING, QUEUED, STOPPED, HISTORY)
_STAGES = {"checking": ("●", "$primary"), "waiting": ("◌", MUTED), "passed": ("✓", "$success")}
_GROUP_OF = {
    "failed": NEEDS_YOU,
    "done": READY,
    "running": RUNNING,
    "queued": QUEUED,
    "stopped": STOPPED,
    "merged": HISTORY,
    "discarded": HISTORY,
}


def group(task: Task) -> Group:
    if task.needs_user:
        return NEEDS_YOU
    if task.parent and task.landing_by_itself:
        return RUNNING
    if task.state == "done" and (task.in_review or not task.ready):
        on_github = task.pull_request and task.pull_request.state != "closed"  # a merged one is about to close it
        return NEEDS_YOU if verdict(task).blocks and not task.merging else IN_REVIEW if on_github else TO_REVIEW
    return _GROUP_OF[task.state]


def is_merging(task: Task) -> bool:
    return task.merging is not None and not task.pending


def tone(task: Task) -> str:
    if is_merging(task):
        return MERGING.tone
    return {"failed": "$error", "merged": "$secondary"}.get(task.state) or group(task).tone


def in_motion(task: Task) -> bool:
    working = task.state == "running" and not task.waits_for_parts
    return working or (task.state == "done" and task.merging is not None)


def age(task: Task) -> str:
    """How long it has been in its state. Seconds are left out, so that a dashboard at rest has nothing to redraw."""
    seconds = time.time() - task.changed_at
    return labels.age(seconds) if seconds >= 60 else "now"


def countdown(task: Task) -> str:
    return f"retry in {labels.age(task.retry_at - time.time() + 1)}" if task.retry_at else ""


def warnings(task: Task, tasks: Mapping[str, Task]) -> list[str]:
    """What the user should know before merging it, in full."""
    if task.closed:
        return []
    found = ["worktree is missing"] if task.missing else []
    found += ["its check already failed where it started"] if _fails_on_base(task) else []
    found += [f"conflicts in {', '.join(c.files)} with {_name(c.other, tasks)}" for c in conflicts.ranked(task, tasks)]
    return [*found, f"changed tests: {', '.join(task.changed_tests)}"] if task.changed_tests else found


def worst_conflict(task: Task, tasks: Mapping[str, Task]) -> str:
    return conflicts.brief(task, tasks, lambda other: _name(other, tasks))


def title_width(task: Task, tag: str) -> int:
    """With all that goes before it. It is wider if a pull request's status, beneath it, would otherwise be cut."""
    title = cell_len(task.title) + (min(cell_len(tag), _TAG) + 1 if tag else 0) + 2 * bool(task.team)
    return max(title, pull_facts(task).cell_length + _FIGURES) if task.in_review else title


def height(task: Task) -> int:
    """Unless it is on one line."""
    return (
        2 if task.closed else 2 + task.missing + _fails_on_base(task) + bool(task.conflicts) + bool(task.changed_tests)
    )


def row(
    task: Task, tasks: Mapping[str, Task], width: int, tag: str = "", *, unfolded: bool = False, titles: int = 0
) -> list[Content]:
    """The lines that go after the task's glyph. `tag` tells it from its like: a repository, or an attempt's number.

    With `titles`, the width of the longest in the list, it is one line.
    """
    column = width * 3 // 8
    title = _title(task, tasks, column if titles else width - _BAR - 5)
    if task.team:
        title = styled("▾ " if unfolded else "▸ ", MUTED) + title
    if tag:
        title = Content.assemble((one_line(tag, _TAG), "$secondary"), " ", title)
    progress = Content.assemble(_progress(task), (f"{age(task):>4}", MUTED))
    figures = joined((_app(task), diff_figures(task.diff), styled(teams.cost(task, tasks), MUTED)), " ")
    alerts = [styled(f"⚠ {one_line(text)}", "$warning") for text in _brief_warnings(task, tasks)]
    if titles:
        status = joined([_status(task, tasks, brief=bool(alerts) and not task.failed_at_merge), *alerts], " ")
        right = figures + progress.pad_left(_BAR + 5 - progress.cell_length)
        if titles > column:  # the statuses go to the right, and the titles take what they leave
            right = right.pad_left(max(_FIGURES - figures.cell_length, 0))
            column = max(column, width - right.cell_length - status.cell_length - 3)
        left = title.truncate(column, ellipsis=True, pad=True)
        return [spread(Content.assemble(left, "  ", status), right, width)]
    lines = [spread(title, progress, width), spread(_status(task, tasks), figures, width)]
    return lines + [alert.truncate(width, ellipsis=True) for alert in alerts]


def part_row(task: Task, tasks: Mapping[str, Task], width: int, names: int) -> Content:
    """One line at any width, after its glyph. `names` is the length of the longest name in the team."""
    name = styled(one_line(teams.name(task)), MUTED if task.closed else "")
    left = Content.assemble(name.truncate(min(names, width // 3), ellipsis=True, pad=True), "  ", _status(task, tasks))
    return spread(left, diff_figures(task.diff), width)


def batch_row(task: Task, tasks: Mapping[str, Task], width: int) -> Content:
    """One line at any width, glyph and all, so that a whole batch is in sight."""
    stage = batches.stage(task)
    glyph, colour = _STAGES.get(stage) or _STAGES["waiting" if stage.startswith("waiting") else "checking"]
    if task.closed:
        glyph, colour, stage = labels.glyph(task), tone(task), task.state
    title = Content.assemble((f"{glyph} ", f"bold {colour}"), (one_line(task.title), MUTED if task.closed else ""))
    status = styled(" ".join(_name(word, tasks) for word in stage.split(" ")), colour)
    return spread(title, status.truncate(width // 2, ellipsis=True), width)


def _title(task: Task, tasks: Mapping[str, Task], room: int) -> Content:
    style = MUTED if task.closed else "bold" if task.pending else ""
    if (lead := teams.lead_of(task, tasks)) is None:
        return styled(one_line(task.title), style)
    name = Content.assemble((" › ", MUTED), (one_line(teams.name(task)), style))
    return styled(one_line(lead.title)).truncate(max(room - name.cell_length, room // 2), ellipsis=True) + name


def _brief_warnings(task: Task, tasks: Mapping[str, Task]) -> list[str]:
    if task.closed:
        return []
    found = ["worktree is missing"] if task.missing else []
    found += ["check fails on the base"] if _fails_on_base(task) else []
    if task.conflicts:
        found.append(worst_conflict(task, tasks))
    return [*found, f"changed {count(len(task.changed_tests), 'test file')}"] if task.changed_tests else found


def _status(task: Task, tasks: Mapping[str, Task], *, brief: bool = False) -> Content:
    word, detail = labels.state(task), task.activity or ""
    if task.pending:
        word, detail = "" if task.pending.kind == "question" else word, _gist(task.pending)
    elif task.retry_at:
        return joined((styled(countdown(task), "$warning"), styled(one_line(detail), MUTED)))
    elif task.waits_for_parts:
        word, detail = "" if teams.in_need(task, tasks) else word, teams.summary(task, tasks)
    elif task.state == "running":
        word = "resolving" if task.merging else "planning" if task.planning else ""
        detail = detail or "working"
    elif task.state == "queued":
        word, detail = "", teams.queued_for(task, tasks)
    elif task.landed and task.state == "merged":
        word, detail = "", word if task.parent else f"merged into {task.landed.into}"
    elif task.state == "done" and not (task.merging or word == "landing"):
        detail = detail or verdict(task).gist.removeprefix("It ")
    elif not task.closed:
        detail = task.error or detail or ("nothing to land" if task.nothing_to_land else "")
    label = styled(word, MUTED if word == "claimed" else tone(task))
    if task.pull_request and task.state == "done" and not (task.merging or task.activity):
        return joined((label if _outweighs_pull(task) else BLANK, pull_facts(task)))
    said = label if brief and word else joined((label, styled(one_line(detail), "" if task.needs_user else MUTED)))
    return joined((styled(f"#{task.pull_request.number}", MUTED), said), " ") if task.pull_request else said


def _outweighs_pull(task: Task) -> bool:
    return verdict(task).blocks and verdict(task).word != "CI failed"


def _app(task: Task) -> Content:
    if not task.app:
        return BLANK
    return styled("✗ app", "$error") if task.app.error else styled("▶ app", "$primary" if task.app.url else MUTED)


def _fails_on_base(task: Task) -> bool:
    return task.fails_on_base and not task.verified


def _gist(pending: Pending) -> str:
    return pending.text.lstrip("# \n").partition("\n")[0] if pending.kind == "plan" else pending.text


def _progress(task: Task) -> Content:
    closed, total = task.team.progress if task.team else (labels.items_done(task), len(task.goal.items))
    if not total or task.closed:
        return BLANK
    filled = max(closed * _BAR // total, closed > 0)
    return Content.assemble(("▰" * filled, tone(task)), ("▱" * (_BAR - filled), MUTED))


def _name(name: str, tasks: Mapping[str, Task]) -> str:
    return f"“{tasks[name].title}”" if name in tasks else name

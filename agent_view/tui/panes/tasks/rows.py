"""What a task's row says, and the group that it belongs in."""

from collections.abc import Mapping

from rich.cells import cell_len
from textual.content import Content

from agent_view import batches, labels, teams
from agent_view.tui.support.text import spread
from agent_view.views.groups import tone
from agent_view.views.phrases import MUTED, diff_figures, joined, styled
from agent_view.views.standing import (
    BAR,
    age,
    app_mark,
    brief_warnings,
    fails_on_base,
    progress_bar,
    status_line,
    titled,
    venue_mark,
)
from agent_view.views.wording import pull_facts
from sessions.task import Task
from sessions.text import one_line

ONE_LINE_FROM = 68  # columns; a narrower row takes two lines, and one more for each warning
_TAG = 20
_FIGURES = 6


_STAGES = {"checking": ("●", "$primary"), "waiting": ("◌", MUTED), "passed": ("✓", "$success")}


def title_width(task: Task, tag: str) -> int:
    """With all that goes before it. It is wider if a pull request's status, beneath it, would otherwise be cut."""
    title = cell_len(task.title) + (min(cell_len(tag), _TAG) + 1 if tag else 0) + 2 * bool(task.team)
    return max(title, pull_facts(task).cell_length + _FIGURES) if task.in_review else title


def height(task: Task) -> int:
    """Unless it is on one line."""
    return (
        2 if task.closed else 2 + task.missing + fails_on_base(task) + bool(task.conflicts) + bool(task.changed_tests)
    )


def row(
    task: Task, tasks: Mapping[str, Task], width: int, tag: str = "", *, unfolded: bool = False, titles: int = 0
) -> list[Content]:
    """The lines that go after the task's glyph. `tag` tells it from its like: a repository, or an attempt's number.

    With `titles`, the width of the longest in the list, it is one line.
    """
    column = width * 3 // 8
    title = _title(task, tasks, column if titles else width - BAR - 5)
    if task.team:
        title = styled("▾ " if unfolded else "▸ ", MUTED) + title
    if tag:
        title = Content.assemble((one_line(tag, _TAG), "$secondary"), " ", title)
    progress = Content.assemble(progress_bar(task), (f"{age(task):>4}", MUTED))
    figures = joined(
        (venue_mark(task), app_mark(task), diff_figures(task.diff), styled(teams.cost(task, tasks), MUTED)), " "
    )
    alerts = [styled(f"⚠ {one_line(text)}", "$warning") for text in brief_warnings(task, tasks)]
    if titles:
        status = joined([status_line(task, tasks, brief=bool(alerts) and not task.failed_at_merge), *alerts], " ")
        right = figures + progress.pad_left(BAR + 5 - progress.cell_length)
        if titles > column:  # the statuses go to the right, and the titles take what they leave
            right = right.pad_left(max(_FIGURES - figures.cell_length, 0))
            column = max(column, width - right.cell_length - status.cell_length - 3)
        left = title.truncate(column, ellipsis=True, pad=True)
        return [spread(Content.assemble(left, "  ", status), right, width)]
    lines = [spread(title, progress, width), spread(status_line(task, tasks), figures, width)]
    return lines + [alert.truncate(width, ellipsis=True) for alert in alerts]


def part_row(task: Task, tasks: Mapping[str, Task], width: int, names: int) -> Content:
    """One line at any width, after its glyph. `names` is the length of the longest name in the team."""
    name = styled(one_line(teams.name(task)), MUTED if task.closed else "")
    left = Content.assemble(
        name.truncate(min(names, width // 3), ellipsis=True, pad=True), "  ", status_line(task, tasks)
    )
    return spread(left, joined((venue_mark(task), diff_figures(task.diff)), " "), width)


def batch_row(task: Task, tasks: Mapping[str, Task], width: int) -> Content:
    """One line at any width, glyph and all, so that a whole batch is in sight."""
    stage = batches.stage(task)
    glyph, colour = _STAGES.get(stage) or _STAGES["waiting" if stage.startswith("waiting") else "checking"]
    if task.closed:
        glyph, colour, stage = labels.glyph(task), tone(task), task.state
    title = Content.assemble((f"{glyph} ", f"bold {colour}"), (one_line(task.title), MUTED if task.closed else ""))
    status = styled(" ".join(titled(word, tasks) for word in stage.split(" ")), colour)
    return spread(title, status.truncate(width // 2, ellipsis=True), width)


def _title(task: Task, tasks: Mapping[str, Task], room: int) -> Content:
    style = MUTED if task.closed else "bold" if task.pending else ""
    if (lead := teams.lead_of(task, tasks)) is None:
        return styled(one_line(task.title), style)
    name = Content.assemble((" › ", MUTED), (one_line(teams.name(task)), style))
    return styled(one_line(lead.title)).truncate(max(room - name.cell_length, room // 2), ellipsis=True) + name

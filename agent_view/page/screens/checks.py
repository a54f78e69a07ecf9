"""A task's evidence: what is proven, what is only claimed, and each run of its check."""

import zlib
from collections.abc import Iterator, Sequence

from agent_view import teams
from agent_view.page.nodes import Child, h
from agent_view.page.screens.activity import output
from agent_view.page.screens.controls import lazy, part
from agent_view.views import evidence, wording
from sessions.events import CheckRan
from sessions.task import Task
from sessions.text import count

_MOST_RUNS = 30


def brief(task: Task) -> Child:
    """For its tab."""
    if task.check_failed or task.failed_at_merge or task.failed_on_github:
        return h("span.error", "✗ failed")
    return h("span.success", "✓ passed") if task.verified and not task.doubt else None


def pane(task: Task, tasks: teams.Tasks) -> Iterator[Child]:
    titles = {it.other: tasks[it.other].title for it in task.conflicts if it.other in tasks}
    findings = (wording.verdict(task), *evidence.item_checks(task), *wording.loose_ends(task))
    yield h("div.findings", (h("p", line) for line in (*findings, *evidence.forecast(task, titles))), key="findings")
    # No run ends without one of these changing, and a new address has the runs fetched again.
    moment = repr((task.state, task.activity, task.tree, task.verified, task.check_failed, task.steps))
    yield lazy(part("runs", task=task.id, moment=zlib.crc32(moment.encode())), key="runs")


def runs(task: Task, every: Sequence[CheckRan]) -> Iterator[Child]:
    """The latest comes first, and open."""
    for run in reversed(every[-_MOST_RUNS:]):
        what, when = evidence.run_line(run, task.tree)
        text = run.text.replace(f"{task.worktree}/", "").strip("\n") or "It printed nothing."
        line = h("summary", h("span", what), h("small", when))
        yield h("details.run", line, output(task.id, text, run.output), key=str(run.seq), open=run is every[-1])
    if earlier := every[:-_MOST_RUNS]:
        yield h("p.muted", f"{count(len(earlier), 'earlier run')} can be seen in the activity.")
    if not every:
        yield h("p.muted", evidence.why_no_runs(task) if task.check else "")

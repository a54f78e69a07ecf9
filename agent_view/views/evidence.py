"""What is proven of a task, what is only claimed, and what stands in the way of its landing."""

from collections.abc import Iterator

from textual.content import Content

from agent_view.views import wording
from agent_view.views.wording import caution, muted
from sessions.events import CheckRan
from sessions.task import Task
from sessions.text import one_line

_PURPOSES = {
    "finish": "at finish",
    "item": "for an item",
    "merge": "at merge",
    "setup": "set-up",
    "teardown": "teardown",
}


def run_line(run: CheckRan, tree: str | None) -> tuple[Content, Content]:
    """What ran and how it ended, and then when. `tree` is the task's present one."""
    outcome = ("✓ passed  ", "$success") if run.passed else ("✗ failed  ", "$error")
    when = "on earlier files" if run.purpose == "finish" and run.tree != tree else _PURPOSES[run.purpose]
    return Content.assemble(outcome, one_line(run.command)), muted(f"{when} · {run.seconds:.1f}s")


def item_checks(task: Task) -> Iterator[Content]:
    for item in task.goal.items:
        if item.check:
            mark = ("✓ ", "$success") if item.checked else ("○ ", "$warning")
            yield Content.assemble(mark, one_line(item.text), "  ", (one_line(item.check), "$accent"))


def forecast(task: Task, titles: dict[str, str]) -> Iterator[Content]:
    for conflict in task.conflicts:
        other = f"“{one_line(titles[conflict.other], 60)}”" if conflict.other in titles else conflict.other
        yield caution(f"Conflicts with {other}")
        yield muted(f"  in {wording.some(conflict.files)}")
    if task.diff.files and task.target and not task.conflicts and not task.closed:
        yield Content.assemble(
            ("✓ ", "$success"), f"No conflict is forecast with {one_line(task.target)} or another task"
        )


def why_no_runs(task: Task) -> str:
    if task.check:
        return "The check runs when the agent says that it has finished."
    return "Give it a check, or set this repository up, and done has to be proven. Both are among the commands."

"""The dashboard with one more line, which says what to try next."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from textual.content import Content

from agent_view.demo.script import Story
from agent_view.demo.stories.asking import LOGIN
from agent_view.demo.stories.attempts import SEARCH
from agent_view.demo.stories.conflicting import DISCOUNTS, SHIPPING
from agent_view.demo.stories.team import GIFT_CARDS
from agent_view.tui.app import Dashboard
from agent_view.tui.main.bars import Bar
from sessions.task import Task


class _Lesson(NamedTuple):
    hint: str  # with its number, it fits 80 columns
    story: Story
    is_over: Callable[[Task], bool]


def _at_rest(task: Task) -> bool:
    return not (task.active or task.pending)


def _closed(task: Task) -> bool:
    return task.closed


_STEPS = (
    _Lesson("When “Fix the login” asks, press [b].[/] until you are on it, then [b]1[/] to answer.", LOGIN, _at_rest),
    _Lesson("“Add gift cards” is a team. Answer its part, and press [b]→[/] on the lead.", GIFT_CARDS, _at_rest),
    _Lesson("“Accept discount…” is proven and reviewed. Read it with [b]d[/]; merge with [b]m[/].", DISCOUNTS, _closed),
    _Lesson("“Charge shipping” now conflicts. Press [b]M[/] on it to resolve that and land.", SHIPPING, _closed),
    _Lesson("Press [b]A[/] to land all that is ready as one batch, with one run of the check.", GIFT_CARDS, _closed),
    _Lesson("Press [b]=[/] on “Make search…” to compare attempts. One cheated; merge another.", SEARCH, _closed),
)
_END = "That is the tour. [b]u[/] undoes, [b]n[/] starts a task, [b]:[/] finds any command, and [b]q[/] quits."


def next_hint(tasks: Iterable[Task]) -> Content:
    """The first step that is not over, in whatever order the user has done the rest."""
    known = list(tasks)
    for number, step in enumerate(_STEPS, 1):
        if not any(step.is_over(task) for task in known if task.goal.objective == step.story.prompt):
            return Content.from_markup(f"[b]{number}/{len(_STEPS)}[/] {step.hint}")
    return Content.from_markup(_END)


class GuidedDashboard(Dashboard):
    # Textual would look for it beside this file.
    CSS_PATH = str(Path(inspect.getfile(Dashboard)).with_name(str(Dashboard.CSS_PATH)))
    CSS = "#guide { background: $secondary 12%; } .tiny #guide { display: none; }"

    def on_mount(self) -> None:
        self.call_after_refresh(self._guide)

    async def _guide(self) -> None:
        await self.main.mount(line := Bar("guide"), after="#banner")

        def show(_: None = None) -> None:
            line.show([next_hint(self.main.list.tasks.values())])

        self.main.tasks_changed.subscribe(line, show)
        show()

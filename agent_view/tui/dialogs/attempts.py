"""Attempts at one Goal, side by side, above the diff of the chosen one."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalScroll
from textual.content import Content
from textual.widgets import Static

from agent_view import labels
from agent_view.blocking import call
from agent_view.tui.panes.review.view import DiffView
from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.views.diffs.patch import read_patch
from agent_view.views.phrases import diff_figures
from agent_view.views.wording import lines, muted, problem
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.task import Task
from sessions.text import count, one_line

_WIDTH, _NARROWEST_CARD = 132, 25


class AttemptsDialog(Dialog[str | None]):
    """Answers with the id of the attempt to merge."""

    AUTO_FOCUS = "DiffView"
    DEFAULT_CSS = """
    AttemptsDialog {
        #frame { height: 100%; max-height: 40; padding: 0 0 0 1; }
        #cards { height: auto; scrollbar-size: 1 1; scrollbar-background: $surface; }
        .card { height: auto; padding: 0 1; border: round $border-blurred; }
        .card { border-title-color: $text-muted; }
        .card.-chosen { border: heavy $primary; border-title-color: $primary; border-title-style: bold; }
        .facts { text-wrap: nowrap; text-overflow: ellipsis; }
        .approach { height: 2; text-overflow: ellipsis; }
        DiffView { height: 1fr; min-height: 3; background: $background; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,tab", "step(1)", "Next attempt", priority=True),
        Binding("left,h,shift+tab", "step(-1)", "Previous attempt", priority=True),
        Binding("m,enter", "choose", "Merge this one"),
    ]

    def __init__(self, client: Client, tasks: Sequence[Task]) -> None:
        super().__init__(f"{count(len(tasks), 'attempt')} at: {one_line(tasks[0].goal.objective, 80)}")
        self._client, self._tasks = client, tasks
        self._cards = [_Card(number, task, tasks) for number, task in enumerate(tasks, 1)]
        self._chosen = tasks.index(min(tasks, key=_rank))
        self._diff = DiffView()
        self._frame.styles.width = _WIDTH

    def body(self) -> ComposeResult:
        yield HorizontalScroll(*self._cards, id="cards", can_focus=False)
        yield self._diff

    def hints(self) -> Sequence[DialogHint]:
        return [("m", "Merge this one"), ("escape", "Close"), ("right", "Attempt"), ("down", "Scroll the diff")]

    def on_mount(self) -> None:
        self.action_step(0)

    def on_resize(self) -> None:
        room = min(self.app.size.width, _WIDTH) - 4  # less the frame
        for card in self._cards:
            card.styles.width = max(room // len(self._cards), min(room, _NARROWEST_CARD))

    def on_click(self, event: events.Click) -> None:
        for index, card in enumerate(self._cards):
            if card.region.contains_point(event.screen_offset):
                self.action_step(index - self._chosen)

    def action_step(self, step: int) -> None:
        self._chosen = (self._chosen + step) % len(self._tasks)
        for index, card in enumerate(self._cards):
            card.set_class(index == self._chosen, "-chosen")
        self._cards[self._chosen].scroll_visible(animate=False)
        self._diff.clear()
        self._load_diff(self._tasks[self._chosen])

    def action_choose(self) -> None:
        self.answer(self._tasks[self._chosen].id)

    @work(exclusive=True)
    async def _load_diff(self, task: Task) -> None:
        try:
            files = await call(read_patch, await call(self._client.diff, task.id))
        except AgentViewError as error:
            self._diff.clear(problem(str(error)))
        else:
            self._diff.load(files, empty=muted("This attempt has changed no file."))


class _Card(Static):
    def __init__(self, number: int, task: Task, siblings: Sequence[Task]) -> None:
        super().__init__(classes="card")
        self.border_title = Content(f"{number} · {task.id}")
        self._attempt, self._siblings = task, siblings

    def compose(self) -> ComposeResult:
        task = self._attempt
        size = diff_figures(task.diff) + Content.styled(" smallest" * self._smallest, "$primary")
        tokens = f"{labels.tokens(task.usage.input_tokens + task.usage.output_tokens)} tokens"
        facts = {
            "Check": _outcome(task),
            "Tests": Content.styled("⚠ changed", "$warning") if task.changed_tests else muted("left alone"),
            "Diff": size or muted("none"),
            "Cost": Content(labels.cost(task.usage.cost) or tokens),
            "Time": Content(labels.age(task.seconds)) + muted(f" · {count(task.steps, 'step')}"),
            "Model": Content(one_line(labels.worker(task))),
        }
        yield Static(lines(*(muted(f"{name:6}") + fact for name, fact in facts.items())), classes="facts")
        yield Static(Content.styled(one_line(_approach(task)), "italic"), classes="approach")

    @property
    def _smallest(self) -> bool:
        rivals = [_size(other) for other in self._siblings if other.state == "done" and other is not self._attempt]
        return self._attempt.state == "done" and bool(rivals) and _size(self._attempt) < min(rivals)


def _outcome(task: Task) -> Content:
    colour = "$success" if task.ready else "$error" if task.state == "failed" else "$warning"
    return Content.styled(f"{labels.glyph(task)} {labels.state(task)}", f"bold {colour}")


def _approach(task: Task) -> str:
    """The one that a retry was given, or else the agent's own account."""
    if task.goal.notes.startswith("Approach: "):
        return task.goal.notes.removeprefix("Approach: ").partition("\n")[0]
    return task.summary or task.error or (task.pending.text if task.pending else task.activity) or ""


def _size(task: Task) -> int:
    return task.diff.added + task.diff.removed


def _rank(task: Task) -> tuple[bool, bool, bool, bool, int]:
    """The likeliest winner first: verified, finished, with the tests left alone, proven, and small."""
    unverified = not task.verified or bool(task.doubt)
    return unverified, task.state != "done", bool(task.changed_tests), not task.proven, _size(task)

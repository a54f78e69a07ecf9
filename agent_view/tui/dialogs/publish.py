"""What publishing a task will do, and how."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from agent_view import labels, pulls
from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.views.wording import heading, lines, loose_ends, muted, paragraphs, verdict
from sessions.task import Task
from sessions.text import count, one_line


class PublishChoice(NamedTuple):
    follow: bool
    draft: bool = False


class PublishDialog(Dialog[PublishChoice | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm", show=False),
        Binding("n", "cancel", show=False),
        Binding("f", "follow", show=False),
        Binding("d", "draft", show=False),
    ]

    def __init__(self, task: Task) -> None:
        super().__init__("Publish")
        self._subject = task
        self._choice = PublishChoice(follow=bool(task.pull_request and task.pull_request.follow))
        self._text = Static(self._describe())

    def body(self) -> ComposeResult:
        yield self._text

    def hints(self) -> Sequence[DialogHint]:
        draft = [] if self._subject.in_review else [("d", "Draft")]
        return [("y", "Publish"), ("f", "Follow"), *draft, ("escape", "Cancel")]

    def action_confirm(self) -> None:
        self.answer(self._choice)

    def action_follow(self) -> None:
        self._choice = self._choice._replace(follow=not self._choice.follow)
        self._text.update(self._describe())

    def action_draft(self) -> None:
        self._choice = self._choice._replace(draft=not (self._choice.draft or self._subject.in_review))
        self._text.update(self._describe())

    def _describe(self) -> Content:
        task = self._subject
        what = "Updates its pull request." if task.in_review else "Opens a pull request, if gh is installed."
        about = lines(
            heading(task.title),
            muted(f"Pushes {one_line(task.branch)}: {count(task.diff.files, 'file')} {labels.diff(task.diff)}"),
            muted(f"{what} {pulls.sentence(task)}"),
        )
        follow = (
            "Failed checks and collaborators' comments go to its\n          agent, and its verified fixes are pushed."
        )
        options = lines(
            _option("Follow", follow, on=self._choice.follow),
            Content() if task.in_review else _option("Draft", "Not ready for review yet.", on=self._choice.draft),
        )
        return paragraphs(about, lines(verdict(task), *loose_ends(task)), options)


def _option(name: str, meaning: str, *, on: bool) -> Content:
    return Content.assemble((f"{'◉' if on else '○'} {name:<8}", "bold $primary" if on else ""), muted(meaning))

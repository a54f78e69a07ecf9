"""A message to a task: an answer, a refusal, a word on the way, or more to do."""

from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input

from agent_view.tui.support.dropped import image_paths
from agent_view.tui.support.session import Session
from agent_view.tui.widgets.fields import TextLine
from agent_view.tui.widgets.inline import InlineEditor
from agent_view.views.phrases import styled
from agent_view.views.resting import reply_wording
from sessions import lifecycle
from sessions.errors import AgentViewError, OutdatedError
from sessions.lifecycle import obstacle
from sessions.task import Task
from sessions.text import listing, one_line


class ReplyEditor(InlineEditor):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+o", "model", "Model")]
    DEFAULT_CSS = "ReplyEditor > Input { display: none; }"

    def __init__(self, session: Session, task: Task, *, back_to: Widget) -> None:
        self._session, self.addressee = session, task
        title, placeholder = reply_wording(task)
        self._denies = not obstacle(task, "decide")
        super().__init__(
            title,
            session.replies.get(task.id, ""),
            self._deliver,
            back_to=back_to,
            placeholder=placeholder,
            history=session.history.read(),
            files=partial(session.client.files, task.id),
            tasks=partial(session.client.tasks, closed=True),
        )
        hint = f"Another model, in place of {one_line(task.model or 'the default')}"
        known = () if task.agent else session.settings.models
        self._model = TextLine(placeholder=hint, suggester=SuggestFromList(known), compact=True)

    def compose(self) -> ComposeResult:
        yield from (self.editor, self._model)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._denies

    def action_model(self) -> None:
        self._model.display = True
        self.screen.set_focus(self._model)

    @on(Input.Submitted)
    def _chose_model(self) -> None:
        self.submit()

    def on_text_area_changed(self) -> None:
        self._session.replies[self.addressee.id] = self.editor.text
        names = [path.name for path in image_paths(self.editor.text)]
        self.border_subtitle = styled(f"attach: {listing(names, 3)}", "$secondary") if names else None

    def _deliver(self, text: str) -> None:
        client, task = self._session.client, self.addressee
        pending, model = lifecycle.pending_id(task), self._model.value.strip() or None
        if not (text.strip() or model) and (task.active or task.state in ("done", "merged")):
            raise AgentViewError("Write a message first.")
        images = image_paths(text)
        try:
            if self._denies and not images:  # a message refuses too, and can carry them
                client.deny(task.id, text, pending=pending)
            else:
                client.continue_(task.id, text, model=model, pending=pending, attach=images)
        except OutdatedError as error:
            raise OutdatedError(f"{error} Press Esc: your text is kept for your next reply.") from None
        self._session.history.add(text)
        self._session.replies.pop(task.id, None)

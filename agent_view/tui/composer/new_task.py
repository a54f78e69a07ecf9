"""The composer for a new task. It writes into the session's draft as it goes, so closing it loses nothing."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from agent_view.blocking import call
from agent_view.tui.support.draft import StartAs
from agent_view.tui.support.dropped import image_paths
from agent_view.tui.support.session import Session
from agent_view.tui.support.text import key_hint
from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.tui.widgets.editor import Editor
from agent_view.views.phrases import MUTED, joined, styled
from goals.goal import MAX_ITEMS
from sessions.task import Task
from sessions.text import count, listing, one_line, printable

_PAUSE_SECONDS = 0.15  # in typing, before the prompt is read as a list
_SUMMARY = {
    "issues": "for {}",
    "lead": "leads a team",
    "on": "on the {}",
    "review": "review",
    "review_model": "review by {}",
    "auto_merge": "auto-merge",
    "branch": "on {}",
    "check": "check: {}",
    "attach": "attach: {}",
    "attempts": "attempts: {}",
    "after": "after {}",
    "max_steps": "{} steps",
    "max_cost": "up to ${}",
    "max_minutes": "{} minutes",
}


class NewTaskScreen(Dialog[StartAs]):
    """Dismissed with how the draft is to be dispatched, if it is."""

    AUTO_FOCUS = "Editor TextArea"
    # Where there is room it hangs from a fixed line, so that the prompt stays still as suggestions come and go.
    VERTICAL_BREAKPOINTS = [(0, "centred"), (36, "anchored")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel"),  # with no priority, so that it closes a list of suggestions first
        Binding("ctrl+o", "options"),
        Binding("ctrl+t", "plan"),
        Binding("ctrl+l", "backlog"),
    ]
    DEFAULT_CSS = """
    NewTaskScreen #frame { width: 92; }
    NewTaskScreen.anchored { align-vertical: top; }
    NewTaskScreen.anchored #frame { margin-top: 8; }
    NewTaskScreen Editor TextArea, NewTaskScreen Editor TextArea:focus { min-height: 4; }
    """

    def __init__(self, session: Session, tasks: Sequence[Task], problem: str = "") -> None:
        super().__init__("New task", about=styled(printable(problem), "$error"))
        self._session, self._draft, self._tasks = session, session.draft, tasks
        hint = "What should the agent do? Type @ for a file or @@ for a task, or drop an image. ↑ recalls."
        if self._draft.issues:
            hint = f"Enter starts a task for {listing(self._draft.issues)}. Anything that you type here is added."
        self.editor = Editor(
            self._draft.prompt,
            hint,
            history=session.history.read(),
            files=session.client.files,
            tasks=partial(session.client.tasks, closed=True),
        )
        self._summary, self._offer = Static(classes="gap"), Static()
        self._offer.display = False

    def body(self) -> ComposeResult:
        yield from (self.editor, self._summary, self._offer)

    def hints(self) -> Sequence[DialogHint]:
        options = [("ctrl+o", "Options"), ("ctrl+t", "Plan first")]
        return [("enter", "Start"), *options, ("ctrl+j", "New line"), ("ctrl+g", "$EDITOR")]

    def on_mount(self) -> None:
        self._summarise()
        self._look_for_list()

    def on_text_area_changed(self) -> None:
        self._draft.prompt = self.editor.text
        self._summarise()
        self._look_for_list()

    def on_input_changed(self) -> None:
        self._summarise()

    def on_select_changed(self) -> None:
        self._summarise()

    @on(Editor.Submitted)
    @on(Input.Submitted)
    def action_start(self) -> None:
        self._draft.prompt = self.editor.text
        if self._draft.prompt.strip() or self._draft.issues:
            self.answer("prompt")

    @work(exclusive=True, group="list")
    async def _look_for_list(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        items = await call(self._draft.open_items) if "\n" in self._draft.prompt and not self._draft.issues else 0
        number = f"{MAX_ITEMS}+" if items > MAX_ITEMS else items
        self._offer.update(key_hint("^l", f"A task for each of the {number} open items…", "$secondary"))
        self._offer.display = items > 1

    @work(exclusive=True, group="backlog")
    async def action_backlog(self) -> None:
        from agent_view.tui.dialogs.backlog import BacklogDialog

        self._draft.prompt = self.editor.text
        if how := await self.ask(BacklogDialog(self._session.client, self._draft)):
            self.answer(how)

    def action_cancel(self) -> None:
        if not self._draft.prompt.strip():  # or the next new task would be for them too
            self._draft.fields.pop("issues", None)
        super().action_cancel()

    @on(Editor.Left)
    def _leave(self) -> None:
        self.action_cancel()

    def action_plan(self) -> None:
        self._draft.plan = not self._draft.plan
        self._summarise()

    async def action_options(self) -> None:
        from agent_view.tui.composer.options import OptionsForm

        if shown := self.query(OptionsForm):
            self.editor.take_focus()
            await shown.remove()
        else:
            form = OptionsForm(self._session, self._draft, self._tasks)
            await self.query_one("#frame").mount(form, after=self.editor)
            self.set_focus(form.query(".field").first())

    def _summarise(self) -> None:
        """How the task will run, in one line."""
        settings, repository = self._session.settings, self._session.repository
        chosen = {name: text.strip() for name, text in self._draft.fields.items() if text.strip()}
        agent = chosen.get("agent") or (None if "models" in chosen and settings.model else settings.agent)
        model = chosen.get("models") or (None if agent else settings.model or "no model yet")
        permissions = chosen.get("permissions") or settings.agent_permissions.get(agent or "", settings.permissions)
        base = chosen.get("base") or (repository and repository.branch) or "HEAD"
        usual = [f"from {base}", *filter(None, (agent, model)), f"permissions: {permissions}"]
        special = [wording.format(chosen[name]) for name, wording in _SUMMARY.items() if name in chosen]
        special += [count(len(chosen["checklist"].splitlines()), "item")] if "checklist" in chosen else []
        special += [f"attach: {path.name}" for path in image_paths(self._draft.prompt)]
        special += ["plan first"] if self._draft.plan else []
        parts = [(text, MUTED) for text in usual] + [(text, "$secondary") for text in special]
        self._summary.update(joined(styled(one_line(text, 40), style) for text, style in parts))

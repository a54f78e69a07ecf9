"""The composer's form for how a task should run. Whatever is left empty comes from the config."""

from collections.abc import Iterable, Sequence

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalGroup
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, Select, TextArea

from agent_view.tui.composer.task_picker import TaskPicker
from agent_view.tui.support.draft import TaskDraft
from agent_view.tui.support.session import Session
from agent_view.tui.widgets.fields import TextLine
from agent_view.tui.widgets.text_box import TextBox
from agent_view.views.phrases import MUTED, styled
from sessions.task import Task
from sessions.text import one_line


class OptionsForm(VerticalGroup):
    DEFAULT_CSS = """
    OptionsForm { margin-top: 1; }
    OptionsForm > Horizontal { height: auto; }
    OptionsForm > Horizontal > Label { width: 13; padding-right: 1; text-align: right; color: $text-muted; }
    OptionsForm > Horizontal > .field { width: 1fr; padding: 0 1; background: $panel; }
    OptionsForm > Horizontal > .field:focus-within { background: $primary 20%; }
    OptionsForm SelectCurrent { background: transparent; }
    OptionsForm TextArea { height: auto; min-height: 2; max-height: 6; }
    """

    def __init__(self, session: Session, draft: TaskDraft, tasks: Sequence[Task]) -> None:
        super().__init__()
        self._session, self._draft, self._tasks = session, draft, tasks

    def compose(self) -> ComposeResult:
        settings, repository = self._session.settings, self._session.repository
        branches, branch = (repository.branches, repository.branch) if repository else ((), None)
        check = repository.commands.get("check") if repository else None
        checklist = TextBox(
            self._draft.fields.get("checklist", ""),
            name="checklist",
            placeholder="One item a line; or the agent drafts them",
            compact=True,
            highlight_cursor_line=False,
        )
        permissions = [(name, name) for name in ("ask", "sandbox", "full")]
        agents = [(name, name) for name in settings.agents]
        yield _row(Checklist=checklist)
        yield _row(Check=self._text("check", check or "A command that must pass, such as pytest -q"))
        yield _row(Base=self._text("base", branch or "HEAD", branches), Branch=self._text("branch", "from the title"))
        yield _row(
            Models=self._text("models", settings.model or "", settings.models),
            Agent=self._choice("agent", settings.agent or "built in", agents),
        )
        yield _row(
            Permissions=self._choice("permissions", "as usual" if agents else settings.permissions, permissions),
            After=TaskPicker(self._tasks, self._draft.fields.get("after", ""), "start now", name="after"),
        )
        yield _row(
            Review=self._choice("review", "no", [("by a second agent", "yes")]),
            Review_model=self._text("review_model", "as configured", settings.models),
        )
        yield _row(Auto_merge=self._choice("auto_merge", "no", [("once verified, with no test weakened", "yes")]))
        yield _row(Lead=self._choice("lead", "no", [("it may delegate parts to other agents", "yes")]))
        yield _row(On=self._choice("on", "this machine", [("the cluster", "cluster")]))
        yield _row(Attempts=self._text("attempts", "1"), Max_steps=self._text("max_steps", "as configured"))
        yield _row(
            Max_cost=self._text("max_cost", "as configured"), Max_minutes=self._text("max_minutes", "as configured")
        )
        yield _row(
            Attach=self._text("attach", "Paths of text files or images"),
            Issues=self._text("issues", "Numbers; a task for each"),
        )

    def _text(self, name: str, default: str, known: Iterable[str] = ()) -> Input:
        value, suggester = self._draft.fields.get(name, ""), SuggestFromList(known)
        return TextLine(value, one_line(default), name=name, suggester=suggester, compact=True)

    def _choice(self, name: str, default: str, choices: list[tuple[str, str]]) -> Select[str]:
        value = self._draft.fields.get(name, "")
        options = [
            (styled(one_line(default), MUTED), ""),
            *((styled(one_line(text, 40)), key) for text, key in choices),
        ]
        return Select(
            options,
            value=value if any(value == key for _, key in choices) else "",
            name=name,
            allow_blank=False,
            compact=True,
        )

    @on(Input.Changed)
    @on(Select.Changed)
    def _keep(self, event: Input.Changed | Select.Changed) -> None:
        self._draft.fields[str(event.control.name)] = str(event.value)

    @on(TextArea.Changed)
    def _keep_checklist(self, event: TextArea.Changed) -> None:
        self._draft.fields["checklist"] = event.text_area.text


def _row(**fields: Widget) -> Horizontal:
    labelled = ((Label(name.replace("_", " ")), field.add_class("field")) for name, field in fields.items())
    return Horizontal(*(widget for pair in labelled for widget in pair))

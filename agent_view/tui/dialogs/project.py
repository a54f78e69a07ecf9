"""`init` in the dashboard: the proposed commands, to edit and then to try."""

from collections.abc import Sequence

from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Label, Static

from agent_view.blocking import call
from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.views.wording import lines, muted, problem
from sessions.client import AgentViewError, Client
from sessions.reports import Finding, Trial
from sessions.text import head_and_tail, printable, spelled_out

_PURPOSES = {
    "setup": "Installs dependencies. If empty, tasks borrow yours.",
    "check": "Must pass before a task is done",
    "run": "Starts the program, on $PORT",
}
_MARKS = {"ok": ("✓ ", "$success"), "warning": ("⚠ ", "$warning"), "error": ("✗ ", "$error")}


class ProjectDialog(Dialog[None]):
    DEFAULT_CSS = """
    ProjectDialog {
        Horizontal { height: 1; }
        Label { width: 7; text-style: bold; }
        #frame Input { width: 1fr; }
    }
    """

    def __init__(self, client: Client) -> None:
        about = muted("These are tried in a scratch worktree, then written to .agent-view.toml and trusted.")
        super().__init__("Set up this repository", about=about)
        self._client = client
        self._fields = {name: Input(placeholder=text, select_on_focus=False) for name, text in _PURPOSES.items()}
        self._others: dict[str, str] = {}  # what the file has that no field can hold
        self._kept, self._report = Static(), Static(muted("Looking…"), classes="gap")
        self._busy = True
        self._saved: dict[str, str] | None = None

    def body(self) -> ComposeResult:
        for name, field in self._fields.items():
            yield Horizontal(Label(name), field)
        yield from (self._kept, self._report)

    def hints(self) -> Sequence[DialogHint]:
        if self._busy:
            return [("escape", "Cancel")]
        if self._saved == self._commands:
            return [("enter", "Done"), ("tab", "Next field")]
        return [("enter", "Try them"), ("tab", "Next field"), ("escape", "Cancel")]

    def on_mount(self) -> None:
        self._kept.display = False
        self._propose()

    def on_input_changed(self) -> None:
        self.refresh_hints()

    def on_input_submitted(self) -> None:
        if self._saved == self._commands:
            self.answer(None)
        elif not self._busy:
            self._busy = True
            self._try(self._commands)

    @property
    def _commands(self) -> dict[str, str]:
        typed = {name: field.value.strip() for name, field in self._fields.items()}
        return self._others | {name: text for name, text in typed.items() if text}

    @work
    async def _propose(self) -> None:
        try:
            proposed = await call(self._client.propose)
        except AgentViewError as error:
            return self._rest(problem(str(error)))
        for name, text in proposed.items():
            # Nobody may approve what a field cannot show whole.
            if name in self._fields and text.isprintable() and len(text) < self._fields[name].size.width - 2:
                self._fields[name].value = text
            else:
                self._others[name] = text
        for name in self._others.keys() & self._fields.keys():
            self._fields[name].placeholder = "As below, unless you type another"
        kept = (Content.assemble((f"{name}  ", "bold"), spelled_out(text)) for name, text in self._others.items())
        self._kept.update(lines(*kept))
        self._kept.display = bool(self._others)
        self._fields["check"].focus()
        return self._rest(muted("" if proposed else "Nothing here tells how to test it. Type the command."))

    @work
    async def _try(self, commands: dict[str, str]) -> None:
        self.refresh_hints()
        try:
            with await call(self._client.follow_init, commands) as stream:
                steps = iter(stream)
                while (trial := await call(steps.__next__)).activity:
                    self._report.update(lines(*map(finding_lines, trial.findings), muted(f"… {trial.activity}")))
        except AgentViewError as error:
            return self._rest(problem(str(error)))
        failed = any(finding.level == "error" for finding in trial.findings)
        self._saved = None if failed else commands
        return self._rest(lines(*map(finding_lines, trial.findings), _ending(trial)))

    def _rest(self, report: Content) -> None:
        self._busy = False
        self._report.update(report)
        self.refresh_hints()


def finding_lines(finding: Finding, *, titled: bool = False) -> Content:
    output = head_and_tail(finding.output.strip(), 1200).splitlines()
    title = (f"{finding.subject}  " if titled else "", "bold")
    text = Content.assemble(_MARKS[finding.level], title, printable(finding.text))
    return lines(text, *(muted(f"│ {line}") for line in output))


def _ending(trial: Trial) -> Content:
    return Content.styled("Wrote and trusted .agent-view.toml." if trial.written else "Nothing was written.", "bold")

"""The commands that a repository wants to run, for the user to approve."""

from collections.abc import Sequence

from textual import work
from textual.content import Content

from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.support.calls import call
from agent_view.tui.support.wording import heading, lines, muted, paragraphs
from agent_view.tui.widgets.dialog import DialogHint
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import RepositoryInfo
from sessions.text import one_line, spelled_out

_WHEN = {
    "setup": "in each new worktree",
    "check": "before a task is done or lands",
    "run": "when you ask to start a task's program",
    "teardown": "before a worktree goes",
}


class TrustDialog(Preview[bool]):
    _repository: RepositoryInfo

    def __init__(self, client: Client) -> None:
        super().__init__("Trust this repository's commands?", cancelled=False)
        self._client = client

    async def load(self) -> None:
        self._repository = await call(self._client.repository)

    @property
    def clear(self) -> bool:
        return False  # nobody can approve commands before they are shown

    def offers(self) -> Sequence[DialogHint]:
        return [("y", "Trust")]

    def describe(self) -> Content:
        commands = (
            lines(heading(name) + muted(f" · runs {_WHEN.get(name, 'for each task')}"), _spelled_out(command))
            for name, command in self._repository.commands.items()
        )
        return paragraphs(
            Content(".agent-view.toml asks to run these commands on your machine."),
            *commands,
            muted(f"For {one_line(self._repository.root)}. You are asked again whenever the file changes."),
        )

    @work(exclusive=True, group="trust")
    async def go_ahead(self) -> None:  # type: ignore[override]
        try:
            await call(self._client.trust, self._repository.digest)
        except AgentViewError as error:
            self.fail(error)
        else:
            self.answer(True)


def _spelled_out(command: str) -> Content:
    # Every line is marked, so that empty ones cannot pass for the end of the command.
    return lines(*(muted("│ ") + Content.styled(line, "$warning") for line in spelled_out(command).split("\n")))

"""The commands and MCP servers that a repository wants to run, for the user to approve."""

from collections.abc import Sequence

from textual import work
from textual.content import Content

from agent_view.blocking import call
from agent_view.tui.dialogs.preview import Preview
from agent_view.tui.widgets.dialog import DialogHint
from agent_view.views.wording import heading, lines, muted, paragraphs, problem
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.reports import McpServer, RepositoryInfo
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

    @property
    def possible(self) -> bool:
        return bool(self._repository.commands or self._repository.servers)

    def offers(self) -> Sequence[DialogHint]:
        return [("y", "Trust")]

    def describe(self) -> Content:
        here, parts = self._repository, []
        if here.commands:
            parts.append(Content(".agent-view.toml asks to run these commands on your machine."))
        for name, command in here.commands.items():
            when = muted(f" · runs {_WHEN.get(name, 'for each task')}")
            parts.append(lines(heading(name) + when, _spelled_out(command)))
        if here.servers:
            parts += [Content("The repository asks to give tasks these MCP servers."), *map(_server, here.servers)]
        parts += [problem(f"Left out: {text}") for text in here.server_problems]
        if not self.possible:
            return paragraphs(Content("There are no commands to trust here."), *parts)
        what = "any of this" if here.servers else "the file"
        return paragraphs(*parts, muted(f"For {one_line(here.root)}. You are asked again whenever {what} changes."))

    @work(exclusive=True, group="trust")
    async def go_ahead(self) -> None:  # type: ignore[override]
        try:
            await call(self._client.trust, self._repository.digest)
        except AgentViewError as error:
            self.fail(error)
        else:
            self.answer(True)


def _server(server: McpServer) -> Content:
    how = "is sent the agent's calls" if server.remote else "runs in your checkout, unconfined"
    return lines(heading(server.name) + muted(f" · {server.file} · {how}"), _spelled_out(server.text))


def _spelled_out(command: str) -> Content:
    # Every line is marked, so that empty ones cannot pass for the end of the command.
    return lines(*(muted("│ ") + Content.styled(line, "$warning") for line in spelled_out(command).split("\n")))

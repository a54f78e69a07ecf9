"""What the parts of one dashboard share: the client, what it knows of its surroundings, and unsent text."""

import contextlib
from concurrent.futures import Future

from agent_view.tui.support.draft import TaskDraft
from agent_view.tui.support.history import History
from agent_view.tui.support.undo import UndoStack
from sessions.client import AgentViewError, Client, Subscription
from sessions.hosts import Host
from sessions.reports import DailyCost, RepositoryInfo, Settings


class Session:
    def __init__(self, client: Client, watching: Future[Subscription] | None = None) -> None:
        """`watching` is a call of `Client.watch` that is already under way."""
        self.client, self._watching = client, watching
        self.settings = Settings(config_file=str(client.home.config_file))  # until the supervisor has answered
        self.repository: RepositoryInfo | None = None
        self.host: Host | None = None
        with contextlib.suppress(AgentViewError):  # the feed reports it
            self.host = client.host()
        self.held: dict[str, str] = {}  # the branches that are not in step with it, and why
        self.today: DailyCost | None = None
        self.remapped: dict[str, str] = {}  # the user's own keys, by command
        self.history = History(client.home.state / "prompts.json")
        self.draft = TaskDraft()
        self.replies: dict[str, str] = {}  # drafts, by task
        self.undo = UndoStack()

    def watch(self, *, everywhere: bool) -> Subscription:
        early, self._watching = self._watching, None
        return early.result() if early and not everywhere else self.client.watch(everywhere=everywhere)

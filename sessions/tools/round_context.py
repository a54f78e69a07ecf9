"""What the supervisor lends to an agent and its tools for one round of a task."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Protocol, Unpack

from sessions.config import Config
from sessions.events import CheckRan, Decided, Delta, Event, ToolCall
from sessions.home import Home
from sessions.lifecycle.changes import Changes
from sessions.masking import Mask
from sessions.providers.catalog import Model
from sessions.providers.models import Models
from sessions.store import Store
from sessions.task import Pending, Task
from sessions.tools.assignments import Assignment
from sessions.tools.mcp.config import ServerConfig
from sessions.workspace.execution.executor import Executor

RECENT_DECISIONS = 10  # one call may wait for an approval and an answer, and for the user after each restart


class TeamContext(Protocol):
    """Each raises `ToolError` with nothing changed. Text that is returned is for the agent."""

    def new_among(self, assignments: Sequence[Assignment]) -> list[Assignment]:
        """Those that have yet to be started."""

    async def delegate(self, assignments: Sequence[Assignment], call_id: str, plan: str | None) -> str:
        """With a `plan`, which the user has approved, the task's planning ends."""

    async def wait(self) -> str: ...

    def is_worth_waiting(self) -> bool:
        """Whether `wait` would bring any news."""

    def leads_share(self) -> float:
        """The dollars that are set aside for the lead's own agent from now on."""

    def send(self, to: str, text: str, call_id: str) -> str: ...


class RoundContext(Protocol):
    home: Home
    config: Config
    store: Store
    shell: Executor  # runs commands in the worktree, without the keys
    mask: Mask
    outputs: Path
    models: Models
    resources: AsyncExitStack  # closed when the round ends, in the asyncio task that ran it

    @property
    def task(self) -> Task:
        """As it stands now."""

    @property
    def team(self) -> TeamContext: ...

    @property
    def worktree(self) -> Path: ...

    @property
    def env(self) -> Mapping[str, str]:
        """Of the command that dispatched the task, keys included."""

    @property
    def users_env(self) -> Mapping[str, str]:
        """The same without the keys. Unlike a command's, it leads to none of the task's own programs."""

    @property
    def servers(self) -> Mapping[str, ServerConfig]:
        """The MCP servers of the config, and the repository's if they are trusted, as the round began."""

    @property
    def model(self) -> Model:
        """The task's model, which the user may change between steps."""

    @property
    def grants(self) -> list[str]:
        """The command prefixes that the user always allows in this repository."""

    @property
    def handing_over(self) -> bool:
        """Whether another supervisor waits for this round to reach `between_steps`."""

    @property
    def at_limit(self) -> bool:
        """Whether a limit, its own or the day's, bars another request until `between_steps` has returned."""

    def daily_budget(self) -> float | None:
        """The dollars of the daily limit that are set aside for an outside agent from now on, if there is one."""

    def record(self, *events: Event, **changes: Unpack[Changes]) -> Task:
        """Append to the log and change the task's fields, in one transaction. A value of a wrong type is refused."""

    def warn(self, text: str) -> None:
        """Log a warning, unless the task has lately had the same one."""

    def reload(self) -> None:
        """Take up what the user may have mended meanwhile: the config, a key or an address."""

    async def make_durable(self) -> None:
        """Wait until what has been recorded would outlive a power cut."""

    async def veto(self, call: ToolCall) -> str | None:
        """Why a plugin refuses the call, if one does."""

    def emit(self, delta: Delta) -> None: ...

    async def ask(self, pending: Pending) -> Decided:
        """Wait for the user's decision. Returns at once if this `pending.id` already has one."""

    async def between_steps(self) -> None:
        """Call before each step. Pauses at the task's limits, and is where an outgoing supervisor lets go."""

    def checkpoint(self, label: str) -> None:
        """Snapshot the worktree in the background."""

    async def checkpointed(self) -> None:
        """Wait for that snapshot. Call before changing files again."""

    async def changed_files(self) -> list[str]:
        """The paths that differ from the base."""

    async def check_item(self, command: str) -> CheckRan: ...

    async def why_not_done(self) -> str | None:
        """The first gate's objection, in words for the agent. None means it may finish."""

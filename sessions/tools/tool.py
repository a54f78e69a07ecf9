"""What a tool is. Its fields are its arguments, and its docstring is what the model reads."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from sessions.events import FileSight
from sessions.task import Image
from sessions.tools.arguments import Arguments
from sessions.tools.round_context import RoundContext

# "control" acts on the task itself: its Goal, its questions, its plan and its end.
Effect = Literal["read", "write", "run", "control"]


class ToolError(Exception):
    """The call failed in a way that the model can act on. The message becomes its result."""


@dataclass(frozen=True)
class Outcome:
    text: str  # long text is saved whole and cut to head and tail before the model sees it
    ok: bool = True
    diff: str | None = None
    output: str | None = None  # the file in `job.outputs` that already holds the whole of it
    exit_status: int | None = None  # of a command that ended by itself
    images: tuple[Image, ...] = ()  # from `sessions.images.keep`, with `job.outputs` as the folder
    seen: FileSight | None = None
    fitted: bool = False  # the tool has kept it within the room that it was given


@dataclass(frozen=True)
class Approval:
    """What the user is asked to allow."""

    text: str
    reason: str | None = None
    grant: str | None = None  # the prefix that "always" would allow; None where it cannot be offered


class Tool(Arguments):
    name: ClassVar[str]
    effect: ClassVar[Effect | None] = None  # an unknown effect is refused while planning
    _room: int = 15_000  # characters, for a tool that pages or trims its own result

    def within(self, room: int) -> Self:
        """Tell the call how long a result the model's window has room for. A longer one loses its middle."""
        self._room = min(self._room, room)
        return self

    async def effect_on(self, job: RoundContext) -> Effect | None:
        """The effect of this very call, for a tool whose effect depends on its arguments."""
        return self.effect

    async def approval(self, job: RoundContext) -> Approval | None:
        """What the user must allow before this call runs, if anything."""
        if job.task.permissions == "full" or await self.effect_on(job) in ("read", "write", "control"):
            return None
        return Approval(f"{self.name} {self.model_dump_json()}")

    def label(self) -> str:
        """A few words for the task's row while the call runs."""
        return self.name

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        raise NotImplementedError

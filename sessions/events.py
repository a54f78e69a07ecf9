"""The entries of a task's log, and the updates that go live to clients without being stored."""

from typing import Any, Literal

from msgspec import Struct

from goals import Author, Goal
from sessions.task import Attachment, DiffStat, Image, Landed, Letter, Pending, State, Task, Usage
from sessions.text import snake_case

CheckPurpose = Literal["finish", "item", "merge", "setup", "teardown"]
REVIEWER = "review/"  # starts the `explorer` of a reviewer's events


class _Tagged(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=snake_case):
    """The class's name is its `type` in JSON, so renaming a class changes the stored format."""


class _LogEntry(_Tagged, frozen=True, kw_only=True):
    seq: int = 0  # counts from 1 in each task; given when the event is stored
    at: float = 0.0
    explorer: str | None = None  # on an explorer's events: the id of the call that started it, "/", its number


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str  # unique within the task
    name: str
    arguments: dict[str, Any]
    problem: str | None = None  # why the arguments that the model sent were unusable


class FileSight(Struct, frozen=True):
    """A file as the model knows it."""

    path: str
    digest: str


class UserMessage(_LogEntry, frozen=True):
    """Text for the model. A briefing restates the Goal; a reminder is any other word from the supervisor."""

    text: str
    source: Literal["user", "briefing", "reminder"] = "user"
    attachment: str | None = None  # the name of the user's file that this brings
    images: tuple[Image, ...] = ()
    letter: Letter | None = None  # the message of another task's that this brings


class Reply(_LogEntry, frozen=True):
    """One complete response of the model."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False  # it hit the output limit, so its calls were dropped
    usage: Usage = Usage()
    origin: str | None = None  # the API, endpoint and model that `native` may go back to
    native: Any = None  # signed or encrypted reasoning and the like, as received


class ToolStarted(_LogEntry, frozen=True):
    """A call is about to have an effect. Once this is stored, the call is never run again."""

    call_id: str


class ToolResult(_LogEntry, frozen=True):
    call_id: str
    text: str  # as the model sees it
    ok: bool = True
    diff: str | None = None  # of a file that the call changed
    output: str | None = None  # names the whole output, for `Client.output`
    exit_status: int | None = None  # of a command that ended by itself
    images: tuple[Image, ...] = ()
    seen: FileSight | None = None


class LetterSent(_LogEntry, frozen=True):
    """Stored together with the letters themselves, so that the call sends them once."""

    call_id: str
    to: str
    text: str


class Interrupted(_LogEntry, frozen=True):
    pending: Pending


class Decided(_LogEntry, frozen=True):
    pending_id: str
    approved: bool = True
    text: str = ""  # the answer, the reason for a denial, or the plan as the user edited it
    steps: tuple[str, ...] = ()  # the plan's steps as the user edited them
    by_user: bool = True


class StateChanged(_LogEntry, frozen=True):
    state: State
    detail: str | None = None
    landed: Landed | None = None  # if it has merged


class GoalChanged(_LogEntry, frozen=True):
    goal: Goal
    by: Author


class CheckRan(_LogEntry, frozen=True):
    command: str
    passed: bool
    text: str  # head and tail of the output
    purpose: CheckPurpose = "finish"
    tree: str | None = None
    seconds: float = 0.0
    output: str | None = None


class Checkpoint(_LogEntry, frozen=True):
    number: int  # counts from 1
    label: str
    commit: str  # kept alive by a private ref
    tree: str
    base: str
    diff: DiffStat
    goal: Goal
    upto: int  # the last event of the conversation that goes with these files
    planning: bool = False
    plan: str | None = None
    instruction: str | None = None
    attachments: tuple[Attachment, ...] = ()
    first_kept: bool = False  # `clean` has deleted those before it


class Summarised(_LogEntry, frozen=True):
    """The task's `summaries` and `subject` from here on, so that a rewind can bring them back."""

    summaries: tuple[str, ...] = ()
    subject: str | None = None
    title: str = ""  # that the subject stands in for


class Rewound(_LogEntry, frozen=True):
    """The conversation goes on from event `upto`. What came between stays in the log."""

    checkpoint: int
    upto: int
    undo: int | None = None  # the checkpoint that returns to how things were before


class CompactionWeighed(_LogEntry, frozen=True):
    compact: bool
    why: str
    figures: dict[str, float]


class Compacted(_LogEntry, frozen=True):
    """Messages before event `kept_from` lose their tool output ("pointers") or give way to `text`."""

    tier: Literal["pointers", "summary", "fallback"]
    kept_from: int
    text: str = ""
    tokens_before: int = 0
    tokens_after: int = 0
    account: str = ""  # the part of `text` that tells of the earlier work
    seen: tuple[FileSight, ...] = ()  # kept here, since the results that had them are not read again


class Notice(_LogEntry, frozen=True):
    """For the user only."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


Message = UserMessage | Reply | ToolResult
Event = (
    Message
    | ToolStarted
    | LetterSent
    | Interrupted
    | Decided
    | StateChanged
    | GoalChanged
    | CheckRan
    | Checkpoint
    | Summarised
    | Rewound
    | CompactionWeighed
    | Compacted
    | Notice
)


class Delta(_Tagged, frozen=True):
    """A piece of the reply or the command output under way. The next stored event of its kind replaces the pieces.

    "reset" withdraws the pieces so far, because the request is being made again.
    """

    kind: Literal["text", "reasoning", "output", "reset"]
    text: str = ""
    call_id: str | None = None  # of output; None when it comes from a check or from set-up


class TaskChanged(_Tagged, frozen=True):
    task: Task


class TaskList(_Tagged, frozen=True):
    tasks: tuple[Task, ...]


Update = Event | Delta | TaskChanged | TaskList

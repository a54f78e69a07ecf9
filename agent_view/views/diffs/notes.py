"""What the dashboard remembers of a review, across restarts: comments not yet sent, and what was seen."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence

import msgspec

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.text import block_quote, head_and_tail

_LONGEST_QUOTED, _LONGEST_QUOTE = 300, 8000  # characters of one line, and of all
_updating = threading.Lock()


class Comment(msgspec.Struct, frozen=True):
    path: str
    text: str
    number: int = 0  # of the line, or the last of several; 0 for the file as a whole
    removed: bool = False  # the number counts in the old file
    code: str = ""  # the line as it read, by which it is found again when lines move
    above: int = 0  # how many lines before that one it is about too
    quote: tuple[str, ...] = ()  # all of its lines, each after its sign
    near: tuple[str, ...] = ()  # the lines around its last, which tell that one from others that read the same

    @property
    def name(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:12]

    @property
    def numbers(self) -> str:
        return f"{self.number - self.above}-{self.number}" if self.above else str(self.number)

    @property
    def place(self) -> str:
        removed = " (removed lines)" if self.above else " (a removed line)"
        return f"{self.path}:{self.numbers}{removed * self.removed}" if self.number else self.path

    @property
    def quoted(self) -> str:
        """Several lines keep their signs and their indentation."""
        lines = self.quote if len(self.quote) > 1 else [self.code.strip()]
        return head_and_tail("\n".join(line[:_LONGEST_QUOTED] for line in lines), _LONGEST_QUOTE)


class Sending(msgspec.Struct, frozen=True):
    comments: tuple[Comment, ...]
    message: str
    after: int  # the last event of the task's log before then


class Notes(msgspec.Struct):
    comments: list[Comment] = []
    seen: str | None = None  # the tree that was last on screen
    seen_before: str | None = None  # the one before it, from an earlier look
    viewed: dict[str, str] = {}  # by path: the fingerprint of the change that was marked as viewed
    sending: Sending | None = None  # the latest try to send comments, until it is known to have arrived


class Notebook:
    """One task's notes. Read them before every change, since another dashboard may have written to them."""

    def __init__(self, home: Home, task_id: str) -> None:
        self._file = home.state / "reviews" / f"{task_id}.json"

    def read(self) -> Notes:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=Notes)
        except (OSError, msgspec.DecodeError):
            return Notes()

    def update(self, change: Callable[[Notes], Notes]) -> None:
        with _updating:
            self.write(change(self.read()))

    def write(self, notes: Notes) -> None:
        draft = self._file.with_suffix(f".{os.getpid()}")
        try:
            self._file.parent.mkdir(exist_ok=True)
            with draft.open("wb") as file:
                file.write(msgspec.json.encode(notes))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._file)
        except OSError as error:
            raise AgentViewError(f"Cannot save the review in {self._file.parent}: {error.strerror}.") from error


def as_message(comments: Sequence[Comment]) -> str:
    """The comments as one message for the agent."""
    parts = ["I reviewed your changes. Please address each of these comments."]
    for comment in sorted(comments, key=lambda comment: (comment.path, comment.number)):
        quote = f"\n{block_quote(comment.quoted)}\n" if comment.quoted else ""
        parts.append(f"{comment.place}{quote}\n{comment.text}")
    return "\n\n".join(parts)

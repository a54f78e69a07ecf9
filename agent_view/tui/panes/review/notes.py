"""What the dashboard remembers of a review, across restarts: comments not yet sent, and what was last seen."""

import os
from collections.abc import Sequence

import msgspec

from sessions.errors import AgentViewError
from sessions.home import Home


class Comment(msgspec.Struct, frozen=True):
    path: str
    text: str
    number: int = 0  # of the line; 0 for the file as a whole
    removed: bool = False  # the number counts in the old file
    code: str = ""  # the line as it read, by which it is found again when lines move

    @property
    def place(self) -> str:
        line = f":{self.number}" if self.number else ""
        return f"{self.path}{line}{' (a removed line)' if self.removed else ''}"


class Notes(msgspec.Struct):
    comments: list[Comment] = []
    seen: str | None = None  # the tree that was last on screen
    seen_before: str | None = None  # the one before it, from an earlier look


class Notebook:
    """One task's notes. Read them before every change, since another dashboard may have written to them."""

    def __init__(self, home: Home, task_id: str) -> None:
        self._file = home.state / "reviews" / f"{task_id}.json"

    def read(self) -> Notes:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=Notes)
        except (OSError, msgspec.DecodeError):
            return Notes()

    def write(self, notes: Notes) -> None:
        draft = self._file.with_suffix(f".{os.getpid()}")
        try:
            self._file.parent.mkdir(exist_ok=True)
            draft.write_bytes(msgspec.json.encode(notes))
            draft.replace(self._file)
        except OSError as error:
            raise AgentViewError(f"Cannot save the review in {self._file.parent}: {error.strerror}.") from error


def as_message(comments: Sequence[Comment]) -> str:
    """The comments as one message for the agent."""
    parts = ["I reviewed your changes. Please address each of these comments."]
    for comment in sorted(comments, key=lambda comment: (comment.path, comment.number)):
        quote = f"\n> {comment.code.strip()[:300]}\n" if comment.code.strip() else ""
        parts.append(f"{comment.place}{quote}\n{comment.text}")
    return "\n\n".join(parts)

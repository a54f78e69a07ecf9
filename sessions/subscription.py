"""The supervisor's answers that come one after another."""

from collections.abc import Iterator
from typing import Any, Generic, Self, TypeVar

import msgspec

from sessions import wire
from sessions.events import Update

_T = TypeVar("_T")


class Stream(Generic[_T]):
    """Iterating raises `DisconnectedError` if the supervisor goes away."""

    def __init__(self, connection: wire.Connection, shape: Any) -> None:
        self._connection, self._shape = connection, shape

    def __iter__(self) -> Iterator[_T]:
        return map(msgspec.json.Decoder(self._shape).decode, self._connection.results())

    def close(self) -> None:
        """Ends the iteration. Safe from any thread."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Subscription(Stream[Update]):
    """Updates as they happen."""

    def __init__(self, connection: wire.Connection) -> None:
        super().__init__(connection, Update)

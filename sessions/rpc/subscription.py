"""A call's results, as values of its declared type."""

import contextlib
from collections.abc import Iterator
from typing import Any, Generic, Self, TypeVar, get_args, get_origin

import msgspec

from sessions.errors import AgentViewError
from sessions.events import Update
from sessions.rpc import transport
from sessions.rpc.call import Call
from sessions.rpc.peer import Peer

_T = TypeVar("_T")


class Stream(Generic[_T]):
    """Iterating raises `DisconnectedError` if the supervisor goes away."""

    def __init__(self, connection: transport.Connection) -> None:
        self._connection = connection

    def __iter__(self) -> Iterator[_T]:
        call = self._connection.call
        decoder = msgspec.json.Decoder(call.result_type())
        for result in self._connection.results():
            try:
                yield decoder.decode(result)
            except msgspec.ValidationError as error:
                if not call.open_ended:
                    advice = "Start this program again, or upgrade it."
                    raise AgentViewError(f"The supervisor is too new to be understood: {error}. {advice}") from None
                if get_origin(decoder.type) is list:
                    yield _known_entries(result, *get_args(decoder.type))

    def close(self) -> None:
        """Ends the iteration. Safe from any thread."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Subscription(Stream[Update]):
    """Updates as they happen. Kinds that only a later release knows are passed over."""


def ask(peer: Peer, call: Call[_T]) -> _T:
    with Stream[_T](transport.Connection(peer, call)) as results:
        return next(iter(results))


def _known_entries(result: msgspec.Raw, shape: Any) -> Any:
    known, decoder = [], msgspec.json.Decoder(shape)
    for entry in msgspec.json.decode(result, type=list[msgspec.Raw]):
        with contextlib.suppress(msgspec.ValidationError):
            known.append(decoder.decode(entry))
    return known

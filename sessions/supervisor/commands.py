"""How a client's request becomes a call of a method marked `@command`."""

import inspect
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sessions.errors import AgentViewError
from sessions.supervisor.board import Board
from sessions.task import Task
from sessions.wire import Request

_Method = TypeVar("_Method", bound=Callable[..., Any])
_marked: set[Callable[..., Any]] = set()


@dataclass(frozen=True)
class Caller:
    folder: Path
    env: dict[str, str]


def command(method: _Method) -> _Method:
    """Offer an async method to clients under its own name. An async generator is a subscription.

    Parameters are filled by name and checked against their annotations. A `Task` is looked up from the id that the
    client sent, and a `Caller` says where the client stands.
    """
    _marked.add(method)
    return method


class Commands:
    def __init__(self, board: Board, services: Iterable[object]) -> None:
        self._board = board
        self._methods = {
            name: getattr(service, name)
            for service in services
            for name, function in inspect.getmembers(type(service), inspect.isfunction)
            if function in _marked
        }

    def call(self, request: Request) -> Any:
        """The coroutine or the async generator that answers the request."""
        if request.method not in self._methods:
            raise AgentViewError("The running supervisor is too old for that. Run `agent-view supervisor stop` first.")
        method = self._methods[request.method]
        hints = typing.get_type_hints(method)
        try:
            arguments = {name: self._convert(value, hints[name]) for name, value in request.params.items()}
            if "caller" in hints:
                arguments["caller"] = Caller(Path(request.folder), request.env)
            return method(**arguments)
        except (KeyError, TypeError, msgspec.ValidationError) as error:
            raise AgentViewError(f"Wrong arguments for {request.method}: {error}") from error

    def _convert(self, value: object, hint: Any) -> object:
        if hint is Task or (hint == Task | None and value is not None):
            return self._board.find(msgspec.convert(value, str))
        if hint == list[Task]:
            return [self._board.find(name) for name in msgspec.convert(value, list[str])]
        return msgspec.convert(value, hint)

"""How a client's request becomes a call of the method that is marked as its handler."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from sessions.errors import AgentViewError
from sessions.rpc import calls
from sessions.rpc.call import HANDLED, AnyCall, Call, Caller, StreamCall
from sessions.rpc.limits import require_within_limits
from sessions.rpc.messages import Request
from sessions.text import one_line

_DECLARED = {
    kind.method(): kind
    for family in (Call, StreamCall)
    for kind in family.__subclasses__()
    if kind.__module__ == calls.__name__
}


class UnknownCallError(AgentViewError):
    """The request names a call or an option that this code lacks."""


class Loader(NamedTuple):
    """Makes the services for these calls, when the first of them comes."""

    kinds: Sequence[type[AnyCall]]
    load: Callable[[], Iterable[object]]


class Handlers:
    def __init__(self, *services: object, loaders: Iterable[Loader] = ()) -> None:
        self._methods = _methods_of(services)
        self._loaders = {kind: loader.load for loader in loaders for kind in loader.kinds}
        handled = {*self._methods, *self._loaders}
        missing = [kind.__name__ for kind in _DECLARED.values() if kind not in handled]
        assert not missing, f"no service handles {missing}"

    def is_loaded(self, call: AnyCall) -> bool:
        return type(call) in self._methods

    def answer(self, call: AnyCall, caller: Caller) -> Any:
        """A coroutine for a `Call`, and an async generator for a `StreamCall`."""
        if not self.is_loaded(call):
            self._methods |= _methods_of(self._loaders[type(call)]())
        return self._methods[type(call)](call, caller)


def _methods_of(services: Iterable[object]) -> dict[type[AnyCall], Any]:
    return {
        HANDLED[function]: getattr(service, name)
        for service in services
        for name, function in inspect.getmembers(type(service), inspect.isfunction)
        if function in HANDLED
    }


def read_call(request: Request) -> AnyCall:
    """No part of a request is ever dropped."""
    if request.method not in _DECLARED:
        advice = "If Agent View was just upgraded, run `agent-view supervisor stop`."
        raise UnknownCallError(f"The supervisor has no call '{one_line(request.method)}'. {advice}")
    try:
        call = msgspec.convert(request.params, _DECLARED[request.method])
    except msgspec.ValidationError as error:
        raise AgentViewError(f"Wrong arguments for {request.method}: {one_line(str(error))}") from error
    if unknown := ", ".join(_unknown(request.params, call)):
        raise UnknownCallError(f"Wrong arguments for {request.method}: it takes no {one_line(unknown)}")
    require_within_limits(call)
    return call


def _unknown(given: dict[str, Any], read: msgspec.Struct) -> Iterator[str]:
    for name, value in given.items():
        if name not in read.__struct_fields__:
            yield name
        elif isinstance(inner := getattr(read, name), msgspec.Struct):
            yield from _unknown(value, inner)

"""What a call is. Its class joins the client's end to the supervisor's, so that mypy checks both."""

from collections.abc import AsyncIterator, Callable, Coroutine
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, get_args

from msgspec import Struct

from sessions.text import snake_case

_T = TypeVar("_T")
_Service = TypeVar("_Service")

HANDLED: dict[Callable[..., Any], type["AnyCall"]] = {}  # each method that is marked as a handler, and its call


class Caller(NamedTuple):
    """Where the client stands."""

    folder: Path
    env: dict[str, str]
    of_first_release: bool = False


class AnyCall(Struct, frozen=True, tag=snake_case, tag_field="call"):
    """The tag is its name on the socket, and the fields are its parameters. Neither changes once it is released."""

    open_ended: ClassVar[bool] = False  # a later release may add kinds of result, which a client passes over

    @classmethod
    def method(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def result_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]

    def params(self) -> dict[str, Any]:
        """Only those that differ from their defaults, so that an older supervisor takes whatever it can honour."""
        return _given(self)


class Call(AnyCall, Generic[_T], frozen=True):
    """It has one result. It runs to its end even if its client goes."""

    @classmethod
    def handler(
        cls, method: Callable[[_Service, Self, Caller], Coroutine[Any, Any, _T]]
    ) -> Callable[[_Service, Self, Caller], Coroutine[Any, Any, _T]]:
        HANDLED[method] = cls
        return method


class StreamCall(AnyCall, Generic[_T], frozen=True):
    """It has any number of results, and ends when its client goes."""

    @classmethod
    def handler(
        cls, method: Callable[[_Service, Self, Caller], AsyncIterator[_T]]
    ) -> Callable[[_Service, Self, Caller], AsyncIterator[_T]]:
        HANDLED[method] = cls
        return method


def _given(struct: Struct) -> dict[str, Any]:
    defaults = dict(zip(reversed(struct.__struct_fields__), reversed(struct.__struct_defaults__), strict=False))
    values = {name: getattr(struct, name) for name in struct.__struct_fields__}
    return {
        name: _given(value) if isinstance(value, Struct) else value
        for name, value in values.items()
        if name not in defaults or value != defaults[name]
    }

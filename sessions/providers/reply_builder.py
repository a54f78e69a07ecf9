"""A reply while it streams in, and the rules that make it fit to store and to send back through any API."""

import json
import random
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeGuard

import msgspec

from sessions.events import Delta, Reply, ToolCall
from sessions.providers.catalog import Model
from sessions.providers.prices import Tokens
from sessions.providers.request import BYTES_PER_TOKEN
from sessions.task import Usage

Json = dict[str, Any]

_MAX_DEPTH = 50
_MAX_CHARACTERS = 8_000_000  # far past any output limit, so only a server that never stops gets here


class StreamError(Exception):
    """The server reported an error in a response that had begun well."""

    def __init__(self, report: object) -> None:
        self.body = report if isinstance(report, str) else json.dumps(report)


class GarbledError(Exception):
    """An event does not have the shape that its API gives it."""


def _new_call_id() -> str:
    """Servers' ids can be missing or repeated. Nine letters and digits is the one form that every server accepts."""
    return "".join(random.choices(string.ascii_letters + string.digits, k=9))


@dataclass
class CallBuilder:
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    id: str = field(default_factory=_new_call_id)
    server_id: str = ""

    def finished(self) -> ToolCall:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", self.name.strip())[:64]
        try:
            arguments = storable(json.loads("".join(self.arguments).strip() or "{}", strict=False))
        except (ValueError, RecursionError) as error:
            return ToolCall(self.id, name, {}, f"The arguments are not valid JSON: {error}.")
        if not isinstance(arguments, dict):
            return ToolCall(self.id, name, {}, "The arguments must be a JSON object, with a key for each argument.")
        return ToolCall(self.id, name, arguments)


class ReplyBuilder:
    """Each API's subclass reads that API's events into these fields."""

    def __init__(self) -> None:
        self.said: dict[str, list[str]] = {"text": [], "reasoning": []}
        self.calls: list[CallBuilder] = []
        self.tokens = Tokens()
        self.reported_cost: float | None = None
        self.cut_off = False
        self.complete = False  # the server has said why the reply ended
        self.closed = False  # nothing more will come
        self.size = 0  # characters so far; keep-alives add none
        self.heartbeats = 0  # signs of work that bring no characters
        self._fresh: list[Delta] = []
        self._growing: dict[tuple[int, str], tuple[Json, list[str]]] = {}

    @property
    def progress(self) -> int:
        return self.size + self.heartbeats

    def feed(self, data: str) -> list[Delta]:
        """Take the data of one server-sent event, and return what it adds for those who watch."""
        if data == "[DONE]":
            self.on_done()
            return []
        try:
            event = json.loads(data)
            if event.get("error") or event.get("type") == "error":
                raise StreamError(event)
            self.read(event)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise GarbledError from error
        fresh, self._fresh = self._fresh, []
        return fresh

    def reply(self, model: Model) -> Reply:
        calls = () if self.cut_off else tuple(call.finished() for call in self.calls if call.name.strip())
        text, reasoning = storable(["".join(self.said["text"]), "".join(self.said["reasoning"])])
        ids = {call.id: call.server_id for call in self.calls if call.server_id and calls}
        try:
            for (_, key), (part, pieces) in self._growing.items():
                part[key] = "".join(pieces)
            native = storable(self.native() | ({"ids": ids} if ids else {})) if calls or text.strip() else None
        except (TypeError, ValueError) as error:
            raise GarbledError from error
        return Reply(
            text=text,
            reasoning=reasoning,
            calls=calls,
            cut_off=self.cut_off,
            usage=self._usage(model, self.tokens),
            origin=model.origin if native else None,
            native=native or None,
        )

    def wasted(self, model: Model, sent_tokens: int, *, accepted: bool) -> Usage | None:
        """For a reply that did not end. Most servers count only at the end, so the rest is an estimate."""
        if not (accepted or self.progress or self.tokens.input or self.reported_cost):
            return None
        read, written = self.tokens.input or sent_tokens, self.size // BYTES_PER_TOKEN
        return self._usage(model, replace(self.tokens, input=read, output=max(self.tokens.output, written)))

    def read(self, event: Json) -> None:
        raise NotImplementedError

    def native(self) -> Json:
        """Whatever its own model needs back beyond the text and the calls."""
        raise NotImplementedError

    def on_done(self) -> None:
        """`[DONE]` means something in Chat Completions alone, though proxies add it to other streams."""

    def say(self, kind: Literal["text", "reasoning"], piece: object) -> None:
        if text := self.counted(piece):
            self.said[kind].append(text)
            self._fresh.append(Delta(kind=kind, text=storable(text)))

    def grow(self, part: Json, key: str, piece: str) -> None:
        """Adds to a text that `native` gives. It is joined at the end, or each piece would copy all before it."""
        self._growing.setdefault((id(part), key), (part, [part.get(key) or ""]))[1].append(piece)

    def new_call(self, name: object, server_id: object = None) -> CallBuilder:
        self.calls.append(CallBuilder(self.counted(name), server_id=id_text(server_id)))
        return self.calls[-1]

    def add_arguments(self, call: CallBuilder, piece: object) -> None:
        """Some servers send the arguments as an object, where the API has a string."""
        call.arguments.append(self.counted(piece if isinstance(piece, str | None) else json.dumps(piece)))

    def counted(self, piece: object) -> str:
        if not isinstance(piece, str | None):
            raise TypeError("expected text")
        self.size += len(piece or "")
        if self.size > _MAX_CHARACTERS:
            raise ValueError("the reply has no end")
        return piece or ""

    def note_cost(self, usage: Json | None) -> None:
        """Routers say what they charged. With the user's own key behind one, that is only its fee."""
        if usage and _is_amount(cost := usage.get("cost")):
            upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") if usage.get("is_byok") else 0
            self.reported_cost = float(cost + (upstream if _is_amount(upstream) else 0))

    def _usage(self, model: Model, tokens: Tokens) -> Usage:
        return Usage(tokens.input, tokens.cached, tokens.output, model.cost(tokens, self.reported_cost))


def _is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value < 1e9


def id_text(server_id: object) -> str:
    return server_id if isinstance(server_id, str) and server_id.strip() else ""


def token_count(usage: Mapping[str, Any] | None, name: str) -> int:
    return min(max(int((usage or {}).get(name) or 0), 0), 10**9)


def storable(value: Any, depth: int = 0) -> Any:
    """JSON that can be encoded again. Halves of a character that arrived apart are joined, and lone ones replaced."""
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    if isinstance(value, int | float) and not abs(value) < 1e300:
        raise ValueError("a number is out of range")
    return value


def arguments_text(call: ToolCall) -> str:
    return msgspec.json.encode(call.arguments).decode()

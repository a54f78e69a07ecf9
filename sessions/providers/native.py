"""What a reply keeps for its own model in `Reply.native`, and how that goes back.

| Key | Holds |
| --- | --- |
| `ids` | The server's id for each call, by our id |
| `prefix` | A digest of the request, where the reasoning is valid only after that very request |
| Any other | Reasoning, in its API's form |
"""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from sessions.events import Message, Reply
from sessions.providers.catalog import Model
from sessions.providers.reply_builder import Json


def own_reasoning(reply: Reply, model: Model) -> Json:
    """Empty for another model's reply."""
    return {key: value for key, value in _native(reply, model).items() if key != "ids"}


def without_reasoning(reply: Reply, model: Model) -> Reply:
    return replace(reply, native={"ids": _native(reply, model).get("ids", {})})


def native_parts(reply: Reply, model: Model, calls: Mapping[str, Json]) -> list[Json] | None:
    """The reply as its own model sent it, or None where it must be rebuilt from its text and calls.

    `parts` holds a call's id in the place of each call. Signed reasoning vouches for all that came with it, so an
    exchange that has lost a call is not sent as it was.
    """
    parts = _native(reply, model).get("parts")
    if not parts or [part for part in parts if isinstance(part, str)] != list(calls):
        return None
    return [calls[part] if isinstance(part, str) else part for part in parts]


def server_ids(reply: Reply, model: Model) -> dict[str, str]:
    return dict(_native(reply, model).get("ids", {}))


def wire_ids(messages: Iterable[Message], model: Model) -> dict[str, str]:
    """The id to send for each call. Signatures name the server's own, and Kimi reads the tool's name from it.

    Ours stands in where the server gave none or repeated one, and for another model's calls.
    """
    ids: dict[str, str] = {}
    taken: set[str] = set()
    for reply in (message for message in messages if isinstance(message, Reply)):
        given = server_ids(reply, model)
        for call in reply.calls:
            wanted = given.get(call.id, call.id)
            if wanted in taken and (numbered := re.fullmatch(r"(.+:)\d+", wanted)):
                wanted = f"{numbered[1]}{len(ids)}"  # Kimi's form, counted through the conversation
            ids[call.id] = call.id if wanted in taken else wanted
            taken.add(ids[call.id])
    return ids


def _native(reply: Reply, model: Model) -> Json:
    if reply.origin != model.origin or not reply.native:
        return {}
    return reply.native if isinstance(reply.native, dict) else {"parts": reply.native}  # the first release's form

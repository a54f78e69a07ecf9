"""Exports and imports. Their place is reached from this machine, so the keys to S3 never cross."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sessions.errors import AgentViewError
from sessions.hosting.link import copying
from sessions.hosting.link.visit import Visit
from sessions.reports import Carried
from sessions.rpc import calls
from sessions.supervisor.commands.travel.places import place_named


def export(visit: Visit, call: calls.Export) -> Iterator[list[Carried]]:
    place = place_named(call.place, visit.caller)
    with tempfile.TemporaryDirectory() as folder, copying.parcel(visit.tunnel) as there:
        exported = _carry(visit, replace(call, place=there), {})
        copying.download(visit.tunnel, there, Path(folder))
        kept = {f"{there}/{file.name}": place.put(file) for file in Path(folder).iterdir()}
    yield [replace(each, place=kept[each.place]) for each in exported]


def import_(visit: Visit, call: calls.Import) -> Iterator[list[Carried]]:
    visit.require_caught_up(None)
    with tempfile.TemporaryDirectory() as folder, copying.parcel(visit.tunnel) as there:
        found = place_named(call.place, visit.caller).fetch(Path(folder))
        with tempfile.TemporaryDirectory() as leaving:
            for each in found:
                Path(leaving, each.file.name).symlink_to(each.file)
            copying.upload(visit.tunnel, Path(leaving), there)
        places = {f"{there}/{each.file.name}": each.place for each in found}
        alone = len(found) == 1  # which may have any name
        imported = _carry(visit, calls.Import(next(iter(places)) if alone else there), {**places, there: call.place})
    yield [replace(each, place=places[each.place]) for each in imported]


def _carry(visit: Visit, call: calls.Export | calls.Import, places: dict[str, str]) -> list[Carried]:
    """A refusal names each of the `places` as the user knows it."""
    try:
        (answer,) = visit.forward(call)
    except AgentViewError as error:
        text = str(error)
        for theirs, ours in places.items():
            text = text.replace(theirs, ours)
        raise type(error)(text) from None
    return msgspec.json.decode(answer, type=list[Carried])

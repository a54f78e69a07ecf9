"""Exports and imports. A folder is one of this machine's, and S3 is reached from the host, with the user's keys."""

import contextlib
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
    if _lend_for_s3(visit, call.place):
        yield _carry(visit, call)
        return
    place = place_named(call.place, visit.caller)
    with tempfile.TemporaryDirectory() as folder, copying.parcel(visit.tunnel) as there:
        exported = _carry(visit, replace(call, place=there))
        copying.download(visit.tunnel, there, Path(folder))
        kept = {f"{there}/{file.name}": place.put(file) for file in Path(folder).iterdir()}
    yield [replace(each, place=kept[each.place]) for each in exported]


def import_(visit: Visit, call: calls.Import) -> Iterator[list[Carried]]:
    visit.require_caught_up(None)
    if _lend_for_s3(visit, call.place):
        yield _carry(visit, call)
        return
    with tempfile.TemporaryDirectory() as folder, copying.parcel(visit.tunnel) as there:
        found = place_named(call.place, visit.caller).fetch(Path(folder))
        for each in found:
            Path(folder, each.file.name).symlink_to(each.file)
        copying.upload(visit.tunnel, Path(folder), there)
        places = {f"{there}/{each.file.name}": each.place for each in found}
        alone = len(found) == 1  # which may have any name
        with _in_the_users_words({**places, there: call.place}):
            imported = _carry(visit, replace(call, place=next(iter(places)) if alone else there))
    yield [replace(each, place=places[each.place]) for each in imported]


def _lend_for_s3(visit: Visit, place: str) -> bool:
    if not place.lower().startswith("s3://"):
        return False
    if names := [name for name in visit.caller.env if name.startswith("AWS_")]:  # never a mixture of two machines'
        visit.supervisor.env = {name: value for name, value in visit.supervisor.env.items() if name[:4] != "AWS_"}
        visit.supervisor.lend(names)
    return True


def _carry(visit: Visit, call: calls.Export | calls.Import) -> list[Carried]:
    (answer,) = visit.forward(call)
    return msgspec.json.decode(answer, type=list[Carried])


@contextlib.contextmanager
def _in_the_users_words(places: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except AgentViewError as error:
        text = str(error)
        for theirs, ours in places.items():
            text = text.replace(theirs, ours)
        raise type(error)(text) from None

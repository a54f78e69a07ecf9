"""Passes each call on to the host, at most once, with whatever has to happen here before and after it."""

import re
import socket
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from sessions.errors import LinkDownError
from sessions.home import Home
from sessions.hosting.link import landing, project, starting, travel
from sessions.hosting.link.apps import AppPorts
from sessions.hosting.link.line import Line
from sessions.hosting.link.mirror import Mirror
from sessions.hosting.link.visit import Visit
from sessions.rpc import calls
from sessions.rpc.call import AnyCall, Caller


def _after_catching_up(visit: Visit, call: AnyCall) -> Iterator[msgspec.Raw]:
    visit.catch_up()
    return visit.forward(call)


_READ_THE_CHECKOUT = (
    *(calls.Propose, calls.Examine, calls.ListFiles, calls.RunCheck, calls.RunSetup, calls.TryApp, calls.Publish),
    *(calls.SetAutoMerge, calls.Retry, calls.SplitItem, calls.Fork, calls.Restore),
)
_WAYS: dict[type[AnyCall], Callable[[Visit, Any], Iterator[object]]] = {
    **dict.fromkeys(_READ_THE_CHECKOUT, _after_catching_up),
    **dict.fromkeys((calls.Dispatch, calls.StartBacklog, calls.StartIssues), starting.dispatch),
    calls.Continue: starting.continue_,
    calls.PreviewMerge: landing.preview_merge,
    calls.Merge: landing.merge,
    calls.Unmerge: landing.unmerge,
    calls.Export: travel.export,
    calls.Import: travel.import_,
    calls.GetRepository: project.repository,
    calls.Trust: project.trust,
    calls.Init: project.init,
    calls.SaveSkill: project.save_skill,
    **dict.fromkeys((calls.ListModels, calls.TryModel), project.try_endpoint),
    **dict.fromkeys((calls.GetSettings, calls.SaveSettings), project.settings),
}
_REPEATED = (calls.Watch, calls.Follow, calls.Wait, calls.GetDailyCost)  # by their callers, until they work
_URGENT = (calls.Stop, calls.CallOff, calls.StopApp)  # these wait for no commits to cross
_LANDED = re.compile(rb'"landed":\{"into":"(?:[^"\\]|\\.)*","before":"\w+","after":"(\w+)"')


class Relay:
    def __init__(self, line: Line, mirror: Mirror, home: Home) -> None:
        self.line, self.mirror, self._home = line, mirror, home
        self.apps = AppPorts()
        self._landings: set[bytes] = set()  # that have been fetched, or are held

    def answers(self, call: AnyCall, caller: Caller, client: socket.socket) -> Iterator[bytes]:
        repeated, visit = isinstance(call, _REPEATED), None
        try:
            # A tunnel may have died unnoticed, as while the machine slept.
            if tunnel := self.line.present:
                visit = Visit(tunnel, self.mirror, self._home, caller, client)
                try:
                    yield from self._answers(visit, call)
                    return
                except LinkDownError:
                    if visit.sent:
                        raise
            visit = Visit(self.line.tunnel(repeated=repeated), self.mirror, self._home, caller, client)
            yield from self._answers(visit, call)
        except LinkDownError as error:
            if repeated:
                raise
            if visit and visit.sent:
                raise LinkDownError(
                    f"The link to {self.line.destination} dropped before it answered. The command may have been "
                    "carried out, and is not repeated. Once the link is back, `agent-view list --all` shows which."
                ) from None
            raise LinkDownError(f"{error} Nothing was done. Tasks there go on.") from None

    def _answers(self, visit: Visit, call: AnyCall) -> Iterator[bytes]:
        urgent = isinstance(call, _URGENT)
        if not urgent and self.mirror.looked_through is not visit.tunnel:
            self.mirror.level(visit.tunnel)  # what has landed meanwhile
        for result in map(msgspec.json.encode, _WAYS.get(type(call), Visit.forward)(visit, call)):
            # Whoever reads that a task has merged may look for its work at once.
            if not urgent and (landings := set(_LANDED.findall(result)) - self._landings):
                self.mirror.level(visit.tunnel, look=True)
                self._landings |= landings
            yield self.apps.rewritten(visit.tunnel, result)

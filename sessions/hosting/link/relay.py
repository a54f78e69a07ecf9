"""Passes each call on to the host, at most once, with whatever has to happen here before and after it."""

import socket
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from sessions.errors import AgentViewError, LinkDownError
from sessions.home import Home
from sessions.hosting.link import landing, project, starting, travel
from sessions.hosting.link.apps import AppPorts
from sessions.hosting.link.mirror import Mirror
from sessions.hosting.link.redialler import Redialler
from sessions.hosting.link.visit import Visit
from sessions.rpc import calls
from sessions.rpc.call import AnyCall, Caller


def _after_catching_up(visit: Visit, call: AnyCall) -> Iterator[msgspec.Raw]:
    visit.catch_up()
    return visit.forward(call)


_READ_THE_CHECKOUT = (
    *(calls.Propose, calls.Examine, calls.ListFiles, calls.RunCheck, calls.RunSetup, calls.TryApp, calls.Publish),
    *(calls.Retry, calls.SplitItem, calls.Fork, calls.Restore),
)
_WAYS: dict[type[AnyCall], Callable[[Visit, Any], Iterator[object]]] = {
    **dict.fromkeys(_READ_THE_CHECKOUT, _after_catching_up),
    **dict.fromkeys((calls.Dispatch, calls.StartBacklog, calls.StartIssues), starting.dispatch),
    calls.Continue: starting.continue_,
    calls.PreviewMerge: landing.preview_merge,
    calls.Merge: landing.merge,
    calls.SetAutoMerge: landing.auto_merge,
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


class Relay:
    def __init__(self, line: Redialler, mirror: Mirror, home: Home) -> None:
        self.line, self.mirror, self._home = line, mirror, home
        self.apps = AppPorts()
        self._landings: set[str] = set()  # that have been fetched, or are held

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
        try:
            for result in map(msgspec.json.encode, _WAYS.get(type(call), Visit.forward)(visit, call)):
                yield self._made_true_here(visit, result) if not urgent and _has_landing_or_app(result) else result
        except AgentViewError as error:
            if f"cannot open {self.mirror.path}" in str(error):
                self.mirror.level(visit.tunnel, look=True)  # which says what has become of it
            raise

    def _made_true_here(self, visit: Visit, result: bytes) -> bytes:
        """Whoever reads that a task has merged may look for its work at once, and an app's address has to work."""
        tasks = list(_tasks_in(value := msgspec.json.decode(result)))
        if landings := {task["landed"]["after"] for task in tasks if task["landed"]} - self._landings:
            self.mirror.level(visit.tunnel, look=True)
            self._landings |= landings
        for app in (task["app"] for task in tasks if task["app"] and task["app"]["url"]):
            self.apps.rewrite(visit.tunnel, app)
        return msgspec.json.encode(value)


def _has_landing_or_app(result: bytes) -> bool:
    """Most results have neither, and are passed on unread."""
    return b'"landed":{' in result or b'"app":{' in result


def _tasks_in(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and {"landed", "app", "goal"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _tasks_in(inner)

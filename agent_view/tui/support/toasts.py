"""Telling the user something: on the screen, or through the terminal when they may be looking elsewhere."""

import contextlib
from collections.abc import Iterator
from typing import Any

from textual.app import App
from textual.notifications import SeverityLevel

from agent_view import teams
from agent_view.views.wording import quoted
from sessions.errors import AgentViewError
from sessions.task import Task
from sessions.text import head_and_tail, one_line, printable

_SECONDS = {"information": 4, "warning": 6, "error": 12}
_NEWS = {"needs_input": "needs you", "done": "has finished", "failed": "has failed"}


def tell(app: App[Any], message: str | Exception, severity: SeverityLevel = "information") -> None:
    app.notify(printable(head_and_tail(str(message), 600)), severity=severity, timeout=_SECONDS[severity], markup=False)


@contextlib.contextmanager
def reported(app: App[Any]) -> Iterator[None]:
    """A refusal ends the block, and is shown."""
    try:
        yield
    except AgentViewError as error:
        tell(app, error, "error")


def news(before: Task | None, after: Task, tasks: teams.Tasks) -> str | None:
    """What is worth interrupting the user for in a task's change."""
    if before is None or before.closed:
        return None
    if after.waits_for_parts and after.needs_user and not before.needs_user:
        return None if teams.asking(after, tasks) else f"{quoted(after)} needs you"  # a part that asks rings itself
    if (before.state, before.pending) == (after.state, after.pending):
        return None
    if lead := teams.lead_of(after, tasks):  # which deals with a stall, and hears of all else
        asks = after.pending and (after.pending.kind != "stalled" or after.pending.variables)
        return f"{teams.name(after)}, a part of {quoted(lead)}, needs you" if asks else None
    if after.merging and after.state == "done":  # its agent has resolved something, and the merge goes on
        return None
    return f"{quoted(after)} {_NEWS[after.state]}" if after.state in _NEWS else None


def ring(app: App[Any], message: str) -> None:
    """The bell, and a desktop notification in the terminals that know OSC 9."""
    app.bell()
    if app._driver:  # Textual has no public way to send a sequence of one's own
        app._driver.write(f"\x1b]9;Agent View: {one_line(message)}\x07")

"""Which files an agent wrote by name, as its log tells. That sets its own files apart from those that tools made."""

import posixpath
import re
from collections.abc import Iterator

from sessions.events import Reply, ToolCall, ToolResult
from sessions.store import Store
from sessions.task import Task

_WRITERS = ("write_file", "edit_file")
_OUTSIDE_WRITERS = ("edit", "move")
_WORD = r"""["']?([^\s"'|&;<>()]+)["']?"""
_SHELL = re.compile(rf"\bcd +{_WORD}|(?:>|\btee(?: -a)? )\s*{_WORD}|\b(?:mv|cp)(?: +-\S+)* +{_WORD} +{_WORD}")


def written_by_name(store: Store, task: Task) -> dict[str, float]:
    """Each path in the worktree, with the time by which it was last written."""
    ended = {result.call_id: result.at for result in store.events_of(task.id, ToolResult)}
    written = {}
    for reply in store.events_of(task.id, Reply):
        for call in reply.calls:
            for name in _targets(call):
                path = posixpath.normpath(name.removeprefix(f"{task.worktree}/").removeprefix(f"{task.repo}/"))
                if not path.startswith(("/", "../")) and "\0" not in path and call.id in ended:
                    written[path] = ended[call.id]
    return written


def _targets(call: ToolCall) -> Iterator[str]:
    path, command = call.arguments.get("path"), call.arguments.get("command")
    if isinstance(path, str) and call.name in _WRITERS:
        yield path
    elif isinstance(path, str) and call.name in _OUTSIDE_WRITERS:
        yield from path.split(", ")
    elif isinstance(command, str):
        yield from _written_by(command)


def _written_by(command: str) -> Iterator[str]:
    """A guess. A `cd` may have ended with its subshell, so each name is taken both ways."""
    folder = ""
    for entered, redirected, source, place in _SHELL.findall(command):
        folder = posixpath.join(folder, entered) if entered else folder
        names = (place, posixpath.join(place, posixpath.basename(source))) if place else (redirected,)
        yield from (posixpath.join(start, name) for name in names if name for start in {"", folder})

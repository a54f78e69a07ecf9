"""The `todos` that Cursor keeps in a plan's front matter."""

from collections.abc import Sequence

from goals import plain_yaml
from goals.blocks import front_matter_length
from goals.goal import Status

_STATUSES: dict[str, Status] = {"in_progress": "doing", "completed": "done", "cancelled": "skipped"}


def todos(lines: Sequence[str]) -> list[tuple[str, Status]]:
    matter = lines[1 : max(front_matter_length(lines) - 1, 0)]
    if "todos:" not in matter:
        return []
    document = plain_yaml.load("\n".join(matter))
    listed = document.get("todos", ()) if isinstance(document, dict) else ()
    fields = ((todo.get("content"), todo.get("status")) for todo in listed if isinstance(todo, dict))
    return [
        (content, _STATUSES.get(status, "todo") if isinstance(status, str) else "todo")
        for content, status in fields
        if isinstance(content, str) and content.strip()
    ]

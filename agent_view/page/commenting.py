"""Comments on a diff. They wait in the notebook that the dashboard uses, so a review can be begun on either."""

from collections.abc import Collection

from msgspec.structs import replace

from agent_view.views.diffs.anchors import comment_on, covered, renumbered
from agent_view.views.diffs.notes import Comment, Notebook, as_message
from agent_view.views.diffs.patch import FileDiff, read_patch
from agent_view.views.diffs.sending import deliver
from sessions.client import AgentViewError, Client
from sessions.errors import OutdatedError
from sessions.task import within_limit


def unsent(client: Client, task_id: str) -> list[Comment]:
    return Notebook(client.home, task_id).read().comments


def draft(file: FileDiff, line: int) -> Comment:
    """On the line at that place in the file's diff or, with -1, on the whole file."""
    return comment_on(file, file.lines[line : line + 1])


def add(client: Client, task: str, path: str, fingerprint: str, line: int, text: str) -> None:
    if not within_limit(text, "The comment").strip():
        raise AgentViewError("Write a comment first.")
    files = read_patch(client.diff(task), only={path})
    if not files or files[0].fingerprint != fingerprint:
        raise OutdatedError("That file has changed since you read it. Show the latest diff, and tap the line again.")
    _swap(client, task, (), [replace(draft(files[0], line), text=text.strip())])


def remove(client: Client, task: str, names: Collection[str]) -> None:
    _swap(client, task, names, [])


def send(client: Client, task: str, pending: str, seen: Collection[str]) -> int:
    """Returns how many there were. `seen` names those that the user has before them."""
    if not (comments := unsent(client, task_id := client.task(task).id)):
        raise OutdatedError("Those comments have been sent or removed since.")
    if {comment.name for comment in comments} != set(seen):
        raise OutdatedError("The comments have changed since, so none was sent. Read them, and send them again.")
    files = {it.change.path: it for it in read_patch(client.diff(task), only={each.path for each in comments})}
    placed = [renumbered(it, covered(it, files[it.path])) if it.path in files else it for it in comments]
    return len(deliver(client, task_id, comments, as_message(placed), pending))


def _swap(client: Client, task: str, gone: Collection[str], new: list[Comment]) -> None:
    Notebook(client.home, client.task(task).id).update(
        lambda notes: replace(notes, comments=[each for each in notes.comments if each.name not in gone] + new)
    )

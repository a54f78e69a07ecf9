"""A task's changes, file by file. It stays as it was opened until the user asks for the latest."""

from collections.abc import Iterator, Mapping, Sequence

from agent_view.page.nodes import Child, Node, classes, h
from agent_view.page.screens import controls, diff_lines
from agent_view.page.screens.controls import lazy, part
from agent_view.views import resting, wording
from agent_view.views.diffs.notes import Comment
from agent_view.views.diffs.patch import fingerprint_of
from sessions.lifecycle import obstacle, pending_id
from sessions.reports import FileChange, Patch
from sessions.task import Task
from sessions.text import count

_FILES_AT_ONCE = 20
_ROWS_AROUND = 6  # a guess at a file's heading and unchanged lines


def pane(task: Task) -> Child:
    if task.tree is None:
        return h("p.empty", "It has not started, so it has no files.")
    latest = h("button.small", "Show the latest", type="button", data_latest=True)
    outdated = h("p.outdated", h("span", "Its files have changed."), latest, key="outdated", data_tree=task.tree)
    return [outdated, lazy(part("diff", task=task.id), key="diff")]


def first_screen(patch: Patch) -> Iterator[str]:
    """The files whose first lines come with the overview, which saves a round trip."""
    room = diff_lines.FIRST_CHUNK
    for file in patch.files:
        if room > 0 and file.path not in patch.generated:
            yield file.path
        room -= _ROWS_AROUND if file.path in patch.generated else _height(file)


def overview(task: Task, patch: Patch, comments: Sequence[Comment], ready: Mapping[str, Child]) -> Iterator[Child]:
    """`ready` has the first lines of some of the files."""
    hint = "Tap a line to comment on it." if patch.files else "It has changed no file."
    label = [h("span.folds", "Fold all"), h("span.unfolds", "Unfold all")]
    fold = h("button.small", label, type="button", data_fold=True) if patch.files[1:] else None
    total = wording.total(patch.files) if patch.files else None
    yield h("div.sum", h("p", total, h("small.muted", hint)), fold, key="sum", data_read=patch.tree)
    paths = {file.path for file in patch.files}
    findings = task.review or () if task.tree == patch.tree else ()
    yield (diff_lines.finding(it, adrift=True) for it in findings if it.path not in paths)
    yield (diff_lines.comment(task, it, adrift=True) for it in comments if it.path not in paths)
    yield files(task, patch, comments, 0, ready)
    if comments and not obstacle(task, "continue"):
        yield _sender(task, comments)


def files(
    task: Task, patch: Patch, comments: Sequence[Comment], start: int, ready: Mapping[str, Child]
) -> Iterator[Node]:
    remarked = {each.path for each in comments} | {finding.path for finding in task.review or ()}
    for file in patch.files[start : (end := start + _FILES_AT_ONCE)]:
        url = part("lines", task=task.id, path=file.path, fingerprint=fingerprint_of(patch, file.path))
        later = lazy(url, key="later", lines=min(_height(file), diff_lines.CHUNK))
        lines = h("div", ready[file.path], key="ready") if file.path in ready else later
        kind = patch.generated.get(file.path, "")
        line = h("summary", file_line(file, kind))
        yield h("details.file", line, lines, key=f"file {file.path}", open=not kind or file.path in remarked)
    if patch.files[end:]:
        yield lazy(part("files", task=task.id, at=end, tree=patch.tree), key="more", lines=_FILES_AT_ONCE)


def file_line(file: FileChange, remark: str = "") -> Child:
    folder, slash, name = wording.path(file.path).rpartition("/")
    before = f"{wording.path(file.old_path)} → " if file.old_path else ""
    return [
        h(f"span.glyph.{classes(wording.STATUS_TONES[file.status])}", file.status[0].upper(), title=file.status),
        h("span.path", h("span.muted", before + folder + slash), h("span", name)),
        h("span.side", "binary" if file.binary else wording.figures([file]), remark and h("small", remark)),
    ]


def _height(file: FileChange) -> int:
    return file.added + file.removed + _ROWS_AROUND


def _sender(task: Task, comments: Sequence[Comment]) -> Node:
    purpose, _ = resting.reply_wording(task)
    counted, names = count(len(comments), "comment"), " ".join(comment.name for comment in comments)
    label = f"{purpose} with {counted}" if task.pending else f"Send {counted}"
    send = controls.deed(label, "send_comments", task, "main", pending=pending_id(task), comments=names)
    return h("div.sender", send, key="sender", data_fresh=True)

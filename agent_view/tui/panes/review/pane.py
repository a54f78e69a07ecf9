"""The Diff tab: a task's changes, file by file, and comments on them for the agent."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

import msgspec
from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widgets import Static

from agent_view.tui.panes.review.base import LineList, TaskPane
from agent_view.tui.panes.review.notes import Comment, Notebook, Notes, as_message
from agent_view.tui.panes.review.patch import FileDiff, read_patch
from agent_view.tui.panes.review.rows import CommentRow, FindingRow, Row
from agent_view.tui.panes.review.view import MOVES, DiffView
from agent_view.tui.support.calls import call
from agent_view.tui.support.external import open_editor
from agent_view.tui.support.text import joined
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.support.wording import file_row, muted, total
from agent_view.tui.widgets.dialog import Confirm, Pick, Prompt
from sessions.client import Client
from sessions.errors import AgentViewError
from sessions.task import ReviewFinding, Task
from sessions.text import count, one_line

_WIDE = 110  # from this many columns, the file list stands beside the diff


class DiffPane(TaskPane):
    DEFAULT_CSS = """
    DiffPane {
        #summary { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        LineList { height: auto; max-height: 25%; margin-bottom: 1; }
        DiffView { height: 1fr; }
        &.-wide #summary { margin-bottom: 1; }
        &.-wide Container { layout: horizontal; }
        &.-wide LineList { width: 32; height: 1fr; max-height: 100%; margin: 0 1 0 0; }
        &.-wide DiffView { width: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "comment", "Comment", tooltip="Comment on the line, or reword a comment", id="comment"),
        Binding("v", "toggle_split", "Side by side", tooltip="Side by side, or unified", id="side_by_side"),
        Binding("w", "toggle_since", "What's new", tooltip="Since you last looked, or all", id="whats_new"),
        Binding("f", "pick_file", "Files", tooltip="Go to a file by name", id="go_to_file"),
        Binding("r", "send", "Send review", tooltip="Send the comments to the agent", id="send_review"),
        Binding("e", "edit", "Edit this file", show=False, id="edit_file"),
        Binding("delete,backspace", "remove_comment", "Remove this comment", show=False, id="remove_comment"),
        *(replace(move, action=f"in_view({move.action!r})") for move in MOVES),
    ]

    def __init__(self, client: Client, *, id: str | None = None) -> None:
        super().__init__(client, id=id)
        self._split = self._only_new = False
        self._new_look = True  # nothing that changed has been shown since the user came to this diff
        self._notes = Notes()
        self._findings: Sequence[ReviewFinding] = ()
        self._summary = Static(id="summary")
        self._view = DiffView()
        self._view.can_focus = False
        self._list = LineList(lambda index, width: file_row(self._view.files[index].change, width))

    def compose(self) -> ComposeResult:
        yield self._summary
        yield Container(self._list, self._view)

    def relevant(self, task: Task) -> Hashable:
        return task.tree, task.base, task.state, task.review

    def clear(self, note: Content) -> None:
        self._new_look, self._only_new, self._notes = True, False, Notes()
        self._findings = ()
        self._list.fill(0)
        self._list.display = False
        self._view.clear(note)
        self._summary.update("")

    async def load(self, task: Task) -> Callable[[], None]:
        notes = await call(self._notebook(task).read)
        since = self._last_look(notes, task.tree) if self._only_new else None
        patch = await call(self.client.diff, task.id, since=since)
        return partial(self._show_patch, task, patch.tree, await call(read_patch, patch))

    def _last_look(self, notes: Notes, tree: str | None) -> str | None:
        return notes.seen if self._new_look and notes.seen != tree else notes.seen_before

    def _show_patch(self, task: Task, tree: str, files: list[FileDiff]) -> None:
        self._notes = self._notebook(task).read()
        self._findings = (task.review or ()) if tree == task.tree else ()
        if tree != self._notes.seen and files:
            look = self._last_look(self._notes, tree)
            self._new_look = look is None
            self._update_notes(task, lambda notes: Notes(notes.comments, seen=tree, seen_before=look))
        self._redraw(files)

    def _redraw(self, files: Sequence[FileDiff]) -> None:
        nothing = "Nothing has changed since you last looked. Press w for all changes." if self._only_new else ""
        empty = muted(nothing or "No file has changed.")
        self._view.load(files, self._notes.comments, self._findings, split=self._split, empty=empty)
        self._list.fill(len(files), self._view.file_index)
        self._list.display = len(files) > 1
        self._summary.update(self._summarise())

    def _summarise(self) -> Content:
        parts = [total([file.change for file in self._view.files])] if self._view.files else []
        if self._only_new:
            parts.append(Content.styled("since you last looked", "$primary"))
        elif self._view.files:
            parts.append(muted("all changes; w for what is new" if self._notes.seen_before else "all changes"))
        if findings := self._findings:
            blocking = sum(finding.blocking for finding in findings)
            text = f"{count(len(findings), 'finding')}, {blocking or 'none'} blocking"
            parts.insert(1, Content.styled(text, "$error" if blocking else "$secondary"))
        if comments := self._notes.comments:
            parts.append(Content.styled(f"{count(len(comments), 'comment')}: r sends", "$warning"))
        return joined(parts)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= _WIDE, "-wide")

    def on_show(self) -> None:
        self.reload()  # the worktree may have been edited by hand, which only asking for the diff finds out

    def on_hide(self) -> None:
        self._new_look = True

    @on(DiffView.EnteredFile)
    def _follow_cursor(self) -> None:
        self._list.move_to(self._view.file_index)

    @on(LineList.Clicked)
    def _follow_list(self) -> None:
        self._view.go_to_file(self._list.cursor)

    async def action_in_view(self, action: str) -> None:
        await self._view.run_action(action)

    def action_toggle_split(self) -> None:
        if self._view.files:
            self._split = not self._split
            self._redraw(self._view.files)

    def action_toggle_since(self) -> None:
        if self._only_new or self._notes.seen_before:
            self._only_new = not self._only_new
            self.reload()
        else:
            tell(self.app, "All of this is new: there is no earlier look to compare with.")

    @work
    async def action_pick_file(self) -> None:
        chosen = await self.app.push_screen_wait(Pick("Go to file", [file.change.path for file in self._view.files]))
        for index, file in enumerate(self._view.files):
            if file.change.path == chosen:
                self._view.go_to_file(index)

    def action_edit(self) -> None:
        if self.subject and (row := self._view.row):
            with reported(self.app):
                open_editor(self.app, self.subject.worktree, row.file.change.path)
            self.reload()

    @work
    async def action_comment(self) -> None:
        if not (task := self.subject) or not (row := self._view.row):
            return
        old = _comment_at(row)
        about = Content.styled(one_line(old.code, 200), "$accent")
        prompt = Prompt(f"Comment on {old.place}", old.text, about=about, lines=True)
        if (text := await self.app.push_screen_wait(prompt)) is not None:
            self._swap_comments(task, [old], [msgspec.structs.replace(old, text=text)] if text else [])

    def action_remove_comment(self) -> None:
        if self.subject and isinstance(row := self._view.row, CommentRow):
            self._swap_comments(self.subject, [row.comment], [])

    @work(exclusive=True, group="send")
    async def action_send(self) -> None:
        if not (task := self.subject) or not (comments := self._notes.comments):
            tell(self.app, "There is nothing to send yet. Press Enter on a line to comment on it.", "warning")
            return
        message = as_message(comments)
        title = f"Send {count(len(comments), 'comment')} to the agent?"
        if not await self.app.push_screen_wait(Confirm(title, message, verb="Send")):
            return
        try:
            await call(self.client.continue_, task.id, message)
        except AgentViewError as error:
            tell(self.app, f"{error} Your comments are kept.", "error")
        else:
            self._new_look = True  # what the agent does about them is what is new
            self._swap_comments(task, comments, [])

    def _swap_comments(self, task: Task, gone: list[Comment], new: list[Comment]) -> None:
        def swapped(notes: Notes) -> Notes:
            return Notes([each for each in notes.comments if each not in gone] + new, notes.seen, notes.seen_before)

        self._update_notes(task, swapped)
        self._redraw(self._view.files)

    def _update_notes(self, task: Task, change: Callable[[Notes], Notes]) -> None:
        notes = change(self._notebook(task).read())
        if self.subject and self.subject.id == task.id:
            self._notes = notes
        with reported(self.app):
            self._notebook(task).write(notes)

    def _notebook(self, task: Task) -> Notebook:
        return Notebook(self.client.home, task.id)


def _comment_at(row: Row) -> Comment:
    """The comment in this row, or an empty one about its line or its file."""
    if isinstance(row, CommentRow):
        return row.comment
    if isinstance(row, FindingRow) and row.adrift:
        return Comment(row.file.change.path, f"On the reviewer's finding about {row.finding.place or 'the whole'}: ")
    if line := row.line:
        return Comment(row.file.change.path, "", line.number, line.sign == "-", line.text)
    return Comment(row.file.change.path, "")

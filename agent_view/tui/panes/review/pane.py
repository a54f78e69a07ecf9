"""The Diff tab: a task's changes, file by file, and comments on them for the agent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from msgspec import structs
from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content

from agent_view.blocking import call
from agent_view.tui.panes.review.reader import DiffReader
from agent_view.tui.panes.review.rows import CommentRow, FindingRow, GapRow, Row
from agent_view.tui.panes.review.view import MOVES
from agent_view.tui.support.external import open_editor
from agent_view.tui.support.text import first_lines
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.widgets.dialog import Confirm, Pick, Prompt
from agent_view.tui.widgets.pane_search import SEARCH_KEYS
from agent_view.views.diffs.anchors import comment_on
from agent_view.views.diffs.notes import Comment, Notes, as_message
from agent_view.views.diffs.patch import Line
from agent_view.views.diffs.sending import deliver
from sessions import lifecycle
from sessions.errors import AgentViewError
from sessions.task import Task
from sessions.text import count

_SETTLES = {"question": ", as your answer", "approval": ", and deny its request", "plan": ", and reject its plan"}
_QUOTED_LINES = 6  # above a comment that is being written


class DiffPane(DiffReader):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "comment", "Comment", tooltip="Comment, or open what is folded", id="comment"),
        Binding("space", "toggle_viewed", "Viewed", tooltip="Mark the file as viewed, or not", id="viewed"),
        *SEARCH_KEYS,
        Binding("plus", "widen(False)", "More", tooltip="Show more lines around the hunk", id="more_context"),
        Binding("asterisk", "widen(True)", "Show the whole file", show=False, id="whole_file"),
        Binding("minus", "narrow", "Show only the file's hunks", show=False, id="less_context"),
        Binding("J,shift+down", "in_view('extend(1)')", "Select", tooltip="Select lines, downwards", id="select_down"),
        Binding("K,shift+up", "in_view('extend(-1)')", "Select lines, upwards", show=False, id="select_up"),
        Binding("v", "toggle_split", "Side by side", tooltip="Side by side, or unified", id="side_by_side"),
        Binding("e", "edit", "Edit", tooltip="Open your editor at this line", id="edit_file"),
        Binding("f", "pick_file", "Files", tooltip="Go to a file by name", id="go_to_file"),
        Binding("w", "toggle_since", "What's new", tooltip="Since you last looked, or all", id="whats_new"),
        Binding("r", "send", "Send review", tooltip="Send the comments to the agent", id="send_review"),
        Binding("h,left", "fold(True)", "Fold the file", show=False, id="fold_file"),
        Binding("l,right", "fold(False)", "Unfold the file", show=False, id="unfold_file"),
        Binding("delete,backspace", "remove_comment", "Remove this comment", show=False, id="remove_comment"),
        Binding("escape", "let_go", show=False),
        *(replace(move, action=f"in_view({move.action!r})") for move in MOVES),
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "let_go":  # otherwise Escape leaves the pane
            return self._view.selecting or self._search_bar.display
        return not self._search_bar.has_focus_within

    def action_let_go(self) -> None:
        if self._view.selecting:
            self._view.action_move(0)
        else:
            self._search_bar.action_close()

    async def action_in_view(self, action: str) -> None:
        await self._view.run_action(action)

    @work
    async def action_pick_file(self) -> None:
        chosen = await self.app.push_screen_wait(Pick("Go to file", [file.change.path for file in self._view.files]))
        for index, file in enumerate(self._view.files):
            if file.change.path == chosen:
                self._view.go_to_file(index)

    def action_edit(self) -> None:
        if not self.subject or not (row := self._view.row):
            return
        if row.file.change.status == "deleted":
            tell(self.app, "The task deleted this file, so there is nothing to edit.", "warning")
            return
        with reported(self.app):
            path, line = row.file.change.path, row.file.line_in_new_file(row.line)
            open_editor(self.app, self.subject.worktree, path, line, host=self.client.host())
        self.reload()

    def action_comment(self) -> None:
        if not (task := self.subject) or not (row := self._view.row):
            return
        if row.file.folded and not isinstance(row, FindingRow | CommentRow):
            self.action_fold(False)
        elif isinstance(row, GapRow):
            self.action_widen(False)
        else:
            self._write(task, _comment_at(row, self._view.selected if self._view.selecting else ()))

    @work
    async def _write(self, task: Task, old: Comment) -> None:
        quoted = [Content.styled(line, "$accent") for line in old.quoted.splitlines()]
        about = Content("\n").join(line.truncate(72, ellipsis=True) for line in first_lines(quoted, _QUOTED_LINES))
        prompt = Prompt(f"Comment on {old.place}", old.text, about=about, lines=True)
        if (text := await self.app.push_screen_wait(prompt)) is not None:
            self._view.action_move(0)
            self._swap_comments(task, [old], [structs.replace(old, text=text)] if text else [])

    def action_remove_comment(self) -> None:
        if self.subject and isinstance(row := self._view.row, CommentRow):
            self._swap_comments(self.subject, [row.comment], [])

    @work(exclusive=True, group="send")
    async def action_send(self) -> None:
        if not (task := self.subject) or not (comments := self._reading.notes.comments):
            how = f"Press {self._key('comment')} on a line to comment on it."
            tell(self.app, f"There is nothing to send yet. {how}", "warning")
            return
        message = as_message(self._reading.comments())
        effect = _SETTLES.get(task.pending.kind, "") if task.pending else ""
        title = f"Send {count(len(comments), 'comment')} to the agent{effect}?"
        if not await self.app.push_screen_wait(Confirm(title, message, verb="Send")):
            return
        try:
            sent = await call(deliver, self.client, task.id, comments, message, lifecycle.pending_id(task))
        except AgentViewError as error:
            tell(self.app, f"{error} Your comments are kept.", "error")
        else:
            self._new_look = True  # what the agent does about them is what is new
            self._swap_comments(task, sent, [])

    def _swap_comments(self, task: Task, gone: list[Comment], new: list[Comment]) -> None:
        def swapped(notes: Notes) -> Notes:
            return structs.replace(notes, comments=[each for each in notes.comments if each not in gone] + new)

        self._update_notes(task, swapped)
        self._redraw()


def _comment_at(row: Row, selected: Sequence[Line]) -> Comment:
    """The comment in this row, or an empty one about the selected lines, its line or its file."""
    if selected:
        return comment_on(row.file, selected)
    if isinstance(row, CommentRow):
        return row.comment
    if isinstance(row, FindingRow) and row.adrift:
        return Comment(row.file.change.path, f"On the reviewer's finding about {row.finding.place or 'the whole'}: ")
    return comment_on(row.file, [row.line] if row.line else [])

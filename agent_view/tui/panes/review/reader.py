"""Reading a task's changes: the files, what is viewed and folded, more context, and the search."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial

from msgspec import structs
from textual import events, on, work
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.widgets import Static

from agent_view.blocking import call
from agent_view.tui.panes.review import summary
from agent_view.tui.panes.review.base import LineList, TaskPane
from agent_view.tui.panes.review.context import WHOLE_FILE, next_to, old_side
from agent_view.tui.panes.review.matches import DiffMatch, matches
from agent_view.tui.panes.review.reading import Reading, strays
from agent_view.tui.panes.review.rows import FileRow, GapRow, Row
from agent_view.tui.panes.review.view import DiffView
from agent_view.tui.support import keys
from agent_view.tui.support.matching import nearest
from agent_view.tui.support.toasts import reported, tell
from agent_view.tui.widgets.pane_search import PaneSearch
from agent_view.views.diffs.notes import Notebook, Notes
from agent_view.views.diffs.patch import FileDiff, read_patch
from agent_view.views.wording import muted
from sessions.client import Client
from sessions.task import Task

# The file list stands beside the diff from this many columns, or else above it from this many lines.
_WIDE, _WIDE_FOR_TWO_SIDES, _TALL = 104, 150, 24


class DiffReader(TaskPane):
    """`DiffPane` adds the keys, and comments."""

    DEFAULT_CSS = """
    DiffReader {
        #summary { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        LineList { height: auto; max-height: 25%; margin-bottom: 1; }
        DiffView { height: 1fr; }
        &.-wide #summary { margin-bottom: 1; }
        &.-wide Container { layout: horizontal; }
        &.-wide LineList { width: 32; height: 1fr; max-height: 100%; margin: 0 1 0 0; }
        &.-wide DiffView { width: 1fr; }
        &.-short LineList { max-height: 0; margin: 0; }
    }
    """

    def __init__(self, client: Client, remapped: Mapping[str, str] | None = None) -> None:
        super().__init__(client)
        self._remapped = {} if remapped is None else remapped
        self._split = self._only_new = False
        self._new_look = True  # nothing that changed has been shown since the user came to this diff
        self._since: str | None = None  # the tree that the files on screen are compared with, if not the base
        self._reading = Reading()
        self._matches: list[DiffMatch] = []
        self._origin: Row | None = None  # where a search starts from, and returns to if it finds nothing
        self._summary = Static(id="summary")
        self._view = DiffView()
        self._view.can_focus = False
        self._list = LineList(lambda index, width: summary.listed(self._view.files[index], width))
        self._search_bar = PaneSearch(self, self._remapped)

    def compose(self) -> ComposeResult:
        yield from (self._summary, Container(self._list, self._view), self._search_bar)

    def relevant(self, task: Task) -> Hashable:
        return task.tree, task.base, task.state, task.review

    def clear(self, note: Content) -> None:
        self._new_look, self._only_new, self._reading = True, False, Reading()
        self._matches, self._origin = [], None
        self._search_bar.action_close()
        self._list.fill(0)
        self._list.display = False
        self._view.clear(note)
        self._summary.update("")

    async def load(self, task: Task) -> Callable[[], None]:
        notes = await call(self._notebook(task).read)
        since = self._last_look(notes, task.tree) if self._only_new else None
        patch = whole = await call(self.client.diff, task.id)
        if since and (patch := await call(self.client.diff, task.id, since=since)).tree == whole.tree:
            patch = structs.replace(patch, fingerprints=patch.fingerprints | whole.fingerprints)  # one mark for both
        files = await call(read_patch, patch)
        for file in (file for file in files if strays(file, notes.comments)):
            await self._fetch_old_lines(task, file, since)
        return partial(self._show_patch, task, patch.tree, files, since)

    async def _fetch_old_lines(self, task: Task, file: FileDiff, since: str | None) -> None:
        if file.old_blob and file.old_blob not in (known := self._reading.old_lines):
            patch = await call(self.client.diff, task.id, since=since, context=WHOLE_FILE, path=file.change.path)
            known |= {whole.old_blob: old_side(whole) for whole in await call(read_patch, patch) if whole.old_blob}

    def _last_look(self, notes: Notes, tree: str | None) -> str | None:
        return notes.seen if self._new_look and notes.seen != tree else notes.seen_before

    def _show_patch(self, task: Task, tree: str, files: list[FileDiff], since: str | None) -> None:
        notes = self._reading.notes = self._notebook(task).read()
        self._reading.findings = (task.review or ()) if tree == task.tree else ()
        if tree != notes.seen and files:
            look = self._last_look(notes, tree)
            self._new_look = look is None
            self._update_notes(task, lambda notes: structs.replace(notes, seen=tree, seen_before=look))
        self._since, arriving = since, not self._view.files
        self._reading.take(files)
        self._redraw()
        if arriving and files and self._reading.viewed(files[0]):  # go on from where the review was left
            self._view.go_to_file(self._reading.next_unviewed(0))

    def _redraw(self, *, search: bool = True) -> None:
        reading, files = self._reading, self._reading.arranged()
        nothing = f"Nothing has changed since you last looked. Press {self._key('whats_new')} for all changes."
        empty = muted(nothing if self._only_new else "No file has changed.")
        self._view.load(files, reading.notes.comments, reading.findings, split=self._split, empty=empty)
        self._list.fill(len(files), self._view.file_index)
        self._list.display = len(files) > 1
        self._summary.update(summary.summary(reading, self._key, only_new=self._only_new))
        if search and self._search_bar.pattern:
            self._search(0, go=False)

    def _key(self, name: str) -> str:
        return keys.pane_key(name, self.BINDINGS, self._remapped)

    def _update_notes(self, task: Task, change: Callable[[Notes], Notes]) -> None:
        notes = change(self._notebook(task).read())
        if self.subject and self.subject.id == task.id:
            self._reading.notes = notes
        with reported(self.app):
            self._notebook(task).write(notes)

    def _notebook(self, task: Task) -> Notebook:
        return Notebook(self.client.home, task.id)

    @on(events.Resize)
    def _place_list(self) -> None:
        wide = self.size.width >= (_WIDE_FOR_TWO_SIDES if self._split else _WIDE)
        self.set_class(wide, "-wide")
        self.set_class(not wide and self.size.height < _TALL, "-short")
        self.call_after_refresh(self._follow_cursor)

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

    @on(DiffView.RowClicked)
    def _open_or_fold(self) -> None:
        if isinstance(row := self._view.row, FileRow):
            self.action_fold(not row.file.folded)
        elif isinstance(row, GapRow):
            self.action_widen(False)

    def action_toggle_split(self) -> None:
        if self._view.files:
            self._split = not self._split
            self._place_list()
            self._redraw()

    def action_toggle_since(self) -> None:
        if self._only_new or self._reading.notes.seen_before:
            self._only_new = not self._only_new
            self.reload()
        else:
            tell(self.app, "All of this is new: there is no earlier look to compare with.")

    def action_fold(self, folded: bool) -> None:
        if row := self._view.row:
            self._reading.fold(row.file, folded)
            self._redraw()
            if row.file.folded and not folded:  # its name may be on the last line of the screen
                self._view.go_to_file(self._view.file_index)

    def action_toggle_viewed(self) -> None:
        if not (task := self.subject) or not (row := self._view.row):
            return
        file, index = row.file, self._view.file_index
        mark = {file.change.path: "" if file.viewed else file.fingerprint}
        self._update_notes(task, lambda notes: structs.replace(notes, viewed=notes.viewed | mark))
        self._reading.fold(file, None)
        self._redraw()
        if not file.viewed:
            self._view.go_to_file(self._reading.next_unviewed(index))

    @work
    async def action_widen(self, whole: bool) -> None:
        if not (task := self.subject) or not (asked := self._view.row):
            return
        with reported(self.app):
            await self._fetch_old_lines(task, asked.file, self._since)
            if not (row := self._view.row) or row.file.fingerprint != asked.file.fingerprint:
                return
            length = len(self._reading.old_lines.get(row.file.old_blob, ()))
            if not self._reading.widen(row.file, range(length + 1) if whole else next_to(row)) and not row.file.folded:
                tell(self.app, f"There is no more to show {'of this file' if whole else 'here'}.")
            self.action_fold(False)

    def action_narrow(self) -> None:
        if row := self._view.row:
            self._reading.narrow(row.file)
            self._redraw()

    def action_find(self, direction: int) -> None:
        if not direction:
            self._reading.stop_peeking()
        self._origin = self._view.row
        self._search_bar.find(direction)

    @on(PaneSearch.Sought)
    def _sought(self, event: PaneSearch.Sought) -> None:
        if not self._search_bar.display:
            self._reading.stop_peeking()
        elif self._origin and not event.direction:
            self._peek(None)
            self._view.go_to(self._origin)
        self._search(event.direction, go=True)

    def _search(self, direction: int, *, go: bool) -> None:
        pattern, row, was = self._search_bar.pattern, self._view.row, self._current_match
        self._matches, at_cursor = matches(self._view.files, pattern, row, split=self._split)
        self._search_bar.found(len(self._matches), nearest(self._matches, at_cursor, was, direction))
        self._show_match(go=go)

    @property
    def _current_match(self) -> DiffMatch | None:
        return next(iter(self._matches[self._search_bar.current :]), None)

    @on(PaneSearch.Moved)
    def _moved(self) -> None:
        self._show_match(go=True)
        self._origin = self._view.row

    def _show_match(self, *, go: bool) -> None:
        match = self._current_match
        if match and go:
            self._peek(self._view.files[match.file] if match.line else None)
        self._view.show_matches(self._search_bar.pattern, match, go=go)

    def _peek(self, file: FileDiff | None) -> None:
        if self._reading.peek(file):
            self._redraw(search=False)

"""What the page asks for only once it is in sight: a diff, a step's output, a sheet. The methods block."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct

from agent_view.page import commenting
from agent_view.page.live import LiveTasks
from agent_view.page.nodes import Child
from agent_view.page.patches import Patches
from agent_view.page.screens import activity, checks, diff, diff_lines, landing, new_task, sheets
from agent_view.views.diffs import unsent
from agent_view.views.diffs.patch import fingerprint_of
from agent_view.views.log.entries import entries
from sessions.client import AgentViewError, Client
from sessions.task import Task

_STEP_REACH = (20, 500, 20_000)  # events; explorers' may lie between a call and its result
_Place = Annotated[int, Meta(ge=-1, le=10**9)]


class Wanted(Struct, frozen=True):
    task: str = ""
    read: str = ""  # the tree whose diff the user has before them
    path: str = ""
    fingerprint: str = ""
    at: _Place = 0  # a place in the log, among the files, or among a file's lines
    name: str = ""  # of an entry, or of an output
    last_read: str = ""  # as `read`, or else the tree whose diff they had on an earlier visit


class PageParts:
    def __init__(self, client: Client, live: LiveTasks) -> None:
        self._client, self._live, self._patches = client, live, Patches(client)
        parts = (self.step, self.output, self.runs, self.diff, self.files, self.lines)
        dialogs = (self.new, self.more, self.plan, self.comment, self.merge, self.unmerge, self.discard)
        self.by_name: dict[str, Callable[[Wanted], Child]] = {it.__name__: it for it in (*parts, *dialogs)}

    def step(self, wanted: Wanted) -> Child:
        for reach in _STEP_REACH:
            events = self._client.events(wanted.task, after=wanted.at - 1, before=wanted.at + reach)
            entry = next((entry for entry in entries(events) if entry.key == wanted.name), None)
            if not entry or entry.outcome != "open":
                break
        return activity.step_body(wanted.task, entry) if entry else None

    def output(self, wanted: Wanted) -> Child:
        return sheets.output(self._client.output(wanted.task, wanted.name))

    def runs(self, wanted: Wanted) -> Child:
        return checks.runs(self._task(wanted), self._client.checks(wanted.task))

    def diff(self, wanted: Wanted) -> Child:
        patch, task = self._patches.of(wanted.task, wanted.read), self._task(wanted)
        firsts = (
            Wanted(wanted.task, patch.tree, path, fingerprint_of(patch, path)) for path in diff.first_screen(patch)
        )
        ready = {first.path: self.lines(first) for first in firsts}
        return diff.overview(task, patch, commenting.unsent(self._client, task.id), ready)

    def files(self, wanted: Wanted) -> Child:
        patch, task = self._patches.of(wanted.task, wanted.read), self._task(wanted)
        return diff.files(task, patch, commenting.unsent(self._client, task.id), wanted.at, {})

    def lines(self, wanted: Wanted) -> Child:
        comments = commenting.unsent(self._client, (task := self._task(wanted)).id)
        findings = task.review or () if task.tree == wanted.read else ()
        remarked = wanted.path in {each.path for each in comments} | {each.path for each in findings}
        read = self._patches.file if remarked or wanted.at > diff_lines.FIRST_CHUNK else self._patches.opening
        return diff_lines.chunk(task, read(wanted.task, wanted.path, wanted.fingerprint), wanted.at, comments, findings)

    def new(self, _: Wanted) -> Child:
        return new_task.sheet(self._client.repository(), self._client.settings())

    def more(self, wanted: Wanted) -> Child:
        return sheets.more(self._task(wanted))

    def plan(self, wanted: Wanted) -> Child:
        task = self._task(wanted)
        if not (task.pending and task.pending.id == wanted.name):
            raise AgentViewError("That plan has already been decided.")
        return sheets.plan(task, task.pending)

    def comment(self, wanted: Wanted) -> Child:
        file = self._patches.file(wanted.task, wanted.path, wanted.fingerprint)
        return sheets.comment(self._task(wanted), file, wanted.at, commenting.draft(file, wanted.at))

    def merge(self, wanted: Wanted) -> Child:
        preview, task = self._client.preview_merge(wanted.task), self._client.task(wanted.task)
        if wanted.last_read and preview.tree and wanted.last_read != preview.tree:
            return landing.outdated(task)
        return landing.merge(task, preview, self._unsent(task))

    def unmerge(self, wanted: Wanted) -> Child:
        return landing.unmerge(self._task(wanted))

    def discard(self, wanted: Wanted) -> Child:
        preview, task = self._client.preview_discard(wanted.task), self._task(wanted)
        known = {it.id: it for it in map(self._client.task, preview.dependants)}
        return landing.discard(task, preview, known, self._unsent(task))

    def _unsent(self, task: Task) -> int:
        return unsent.counts(self._client.home, [task]).get(task.id, 0)

    def _task(self, wanted: Wanted) -> Task:
        """As it was last announced, which costs no look at its worktree."""
        return self._live.tasks.get(wanted.task) or self._client.task(wanted.task)

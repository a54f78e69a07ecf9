"""The user's reading and editing of a repository's shared notes."""

from dataclasses import dataclass

from sessions.reports import SharedNote
from sessions.rpc import calls
from sessions.rpc.call import Caller
from sessions.store import Store
from sessions.store.shared_notes import NoteShelf
from sessions.supervisor.worktrees import note_marks
from sessions.supervisor.worktrees.repositories import Repositories


@dataclass(frozen=True)
class Sharing:
    store: Store
    repositories: Repositories

    @calls.ListSharedNotes.handler
    async def notes(self, call: calls.ListSharedNotes, caller: Caller) -> list[SharedNote]:
        return (await self._shelf(caller)).all()

    @calls.GetSharedNote.handler
    async def note(self, call: calls.GetSharedNote, caller: Caller) -> SharedNote:
        return (await self._shelf(caller)).read(call.key)

    @calls.WriteSharedNote.handler
    async def write(self, call: calls.WriteSharedNote, caller: Caller) -> SharedNote:
        shelf = await self._shelf(caller)
        note = shelf.write(call.key, call.text, call.version)
        note_marks.leave(self.store, shelf.git_dir)
        return note

    @calls.DeleteSharedNote.handler
    async def delete(self, call: calls.DeleteSharedNote, caller: Caller) -> SharedNote:
        return (await self._shelf(caller)).delete(call.key, call.version)

    async def _shelf(self, caller: Caller) -> NoteShelf:
        return NoteShelf(self.store, await self.repositories.git_dir(caller))

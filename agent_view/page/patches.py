"""The diffs that are being read, kept so that scrolling through one asks git for nothing."""

from collections import deque
from typing import NamedTuple

from agent_view.views.diffs.patch import FileDiff, fingerprint_of, read_patch
from sessions.client import Client
from sessions.errors import OutdatedError
from sessions.reports import Patch

_KEPT = 4
_OPENING = 400  # lines; well past those that show, whose other versions may lie further down


class _KeptPatch(NamedTuple):
    task: str
    patch: Patch
    files: dict[str, FileDiff]  # those that have been read so far


class Patches:
    """The methods block."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._kept: deque[_KeptPatch] = deque(maxlen=_KEPT)

    def of(self, task: str, tree: str) -> Patch:
        """The patch of that tree, or with none the latest. One never passes for another, since a merge trusts it."""
        kept = next((it for it in self._kept_for(task) if it.patch.tree == tree), None)
        patch = (kept or self._latest(task)).patch
        if tree and patch.tree != tree:
            raise OutdatedError("Its files have changed since. Show the latest diff.")
        return patch

    def file(self, task: str, path: str, fingerprint: str) -> FileDiff:
        kept = self._with(task, path, fingerprint)
        if path not in kept.files:
            kept.files[path] = read_patch(kept.patch, only={path})[0]
        return kept.files[path]

    def opening(self, task: str, path: str, fingerprint: str) -> FileDiff:
        """Only the file's first lines, however long it is."""
        return read_patch(self._with(task, path, fingerprint).patch, only={path}, most=_OPENING)[0]

    def _with(self, task: str, path: str, fingerprint: str) -> _KeptPatch:
        def has_it(kept: _KeptPatch) -> bool:
            return fingerprint_of(kept.patch, path) == fingerprint

        if not has_it(kept := next(filter(has_it, self._kept_for(task)), None) or self._latest(task)):
            raise OutdatedError("This file has changed since. Show the latest diff.")
        return kept

    def _kept_for(self, task: str) -> list[_KeptPatch]:
        return [kept for kept in self._kept.copy() if kept.task == task]

    def _latest(self, task: str) -> _KeptPatch:
        self._kept.appendleft(kept := _KeptPatch(task, self._client.diff(task), {}))
        return kept

"""Where exports are kept. A place has no index: an export is one file, which appears whole or not at all. It blocks."""

import os
import re
import secrets
import shutil
from pathlib import Path
from typing import NamedTuple, Protocol

from sessions.errors import AgentViewError
from sessions.rpc.call import Caller
from sessions.supervisor.commands.travel.parcel import SUFFIX
from sessions.text import one_line, well_formed

_CHOICES = "Name a folder, or an address like s3://bucket/folder."


class Fetched(NamedTuple):
    place: str  # for the user
    file: Path


class ExportPlace(Protocol):
    def put(self, file: Path) -> str:
        """Add it, or replace the one of its name. Returns where it is."""

    def fetch(self, folder: Path) -> list[Fetched]:
        """Every export that is there, in `folder` if it has to be copied. That folder is then a place too."""


def place_named(name: str, caller: Caller) -> ExportPlace:
    if not name.strip() or "\0" in name:
        raise AgentViewError(f"That is no place. {_CHOICES}")
    if name.lower().startswith("s3://"):
        return _bucket(name, caller)
    if re.match(r"\w+://", name):
        raise AgentViewError(f"Exports cannot be kept at {one_line(name.partition(':')[0])}:// addresses. {_CHOICES}")
    if name.partition("/")[0] == "~" and "HOME" in caller.env:  # the dashboard has no shell to do that
        name = caller.env["HOME"] + name[1:]
    return FolderPlace(Path(os.path.realpath(caller.folder / name)))


class FolderPlace:
    def __init__(self, path: Path) -> None:
        self._path = path

    def put(self, file: Path) -> str:
        draft = self._path / f".{secrets.token_hex(4)}.partial"
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            try:
                shutil.copyfile(file, draft)
                _sync(draft)
                draft.replace(self._path / file.name)
            finally:
                draft.unlink(missing_ok=True)
            _sync(self._path)
        except OSError as error:
            why = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise AgentViewError(f"Cannot write to {self._path}: {why}. Choose another folder.") from None
        return well_formed(str(self._path / file.name))

    def fetch(self, folder: Path) -> list[Fetched]:
        try:
            found = [self._path] if self._path.is_file() else [it for it in self._path.iterdir() if is_export(it.name)]
            for path in found:
                if not (path.is_file() and os.access(path, os.R_OK)):
                    raise AgentViewError(f"Cannot read {path}. Mend its permissions, or move it away.")
        except OSError as error:
            raise AgentViewError(f"Cannot read {self._path}: {error.strerror}. Check the path.") from None
        return [Fetched(well_formed(str(path)), path) for path in sorted(found)]


def is_export(name: str) -> bool:
    """macOS puts a hidden twin beside each file on some disks."""
    return name.endswith(SUFFIX) and not name.startswith(".")


def _bucket(address: str, caller: Caller) -> ExportPlace:
    try:
        from sessions.supervisor.commands.travel.bucket import BucketPlace
    except ModuleNotFoundError as error:
        if error.name != "obstore":
            raise
        raise AgentViewError(
            "S3 needs the s3 extra. In a clone of Agent View, run `pipx install --force '.[s3]'`. Or use a folder."
        ) from None
    return BucketPlace(address, caller.env)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

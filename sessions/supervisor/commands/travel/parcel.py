"""An export as a file: a zip whose comment has the format's version and a digest of all before it. It blocks."""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from sessions.errors import AgentViewError
from sessions.events import Event
from sessions.home import Home
from sessions.supervisor.commands.travel.contents import FOLDERS, LFS, PACK, Manifest, Unpacked
from sessions.supervisor.commands.travel.vetting import UnsoundError, is_plain_path, vet
from sessions.supervisor.core.naming import ID_PATTERN
from sessions.text import one_line

VERSION = 1
SUFFIX = ".agent-view.zip"

_MANIFEST, _LOG = "tasks.json", "log.jsonl"
_DIGITS = 64
_SEAL = re.compile(rb"agent-view export (\d{1,9}) sha256 ([0-9a-f]{64})\Z")
_MEMBER = re.compile(
    rf"{_MANIFEST}|{PACK}|{LFS}/[0-9a-f]{{64}}|{ID_PATTERN.pattern}/({_LOG}|({'|'.join(FOLDERS)})/.+)", re.DOTALL
)
_MAX_FILES, _MAX_BYTES = 200_000, 20_000_000_000
_MAX_RECORD_BYTES = 500_000_000  # of the manifest and the logs, which are held in memory
_LIMITS = "An export holds at most 20 GB in 200,000 files, and 500 MB of log"
_CHUNK = 1 << 20
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, msgspec.MsgspecError, UnsoundError)


@contextlib.contextmanager
def staging(home: Home) -> Iterator[Path]:
    """A folder for work under way. The next supervisor deletes any that a crash has left."""
    home.staging.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.staging) as folder:
        yield Path(folder)


def write(parcel: Unpacked, file: Path) -> str:
    """Returns the digest. The same contents give the same bytes."""
    (parcel.folder / _MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(parcel.manifest)))
    for task_id, log in parcel.logs.items():
        (parcel.folder / task_id).mkdir(exist_ok=True)
        (parcel.folder / task_id / _LOG).write_bytes(msgspec.json.Encoder().encode_lines(log))
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(filter(Path.is_file, parcel.folder.rglob("*"))):
            member = zipfile.ZipInfo(str(path.relative_to(parcel.folder)))
            member.file_size, member.external_attr = path.stat().st_size, _mode(path.stat().st_mode) << 16
            member.compress_type = zipfile.ZIP_STORED if member.filename == PACK else zipfile.ZIP_DEFLATED
            with path.open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target, _CHUNK)
        archive.comment = f"agent-view export {VERSION} sha256 {'0' * _DIGITS}".encode()
        if _is_too_large(archive.infolist()):
            task_id = parcel.manifest.tasks[0].id
            raise AgentViewError(f"Task {task_id} is too large. {_LIMITS}. Publish its branch instead.")
    digest = _digest(file)
    with file.open("r+b") as sealed:
        sealed.seek(-_DIGITS, os.SEEK_END)
        sealed.write(digest.encode())
    return digest


def sealed_digest(file: Path, place: str) -> str:
    """Raises unless the file is whole, and of a version that this release can read."""
    with file.open("rb") as source:
        source.seek(max(file.stat().st_size - 200, 0))
        seal = _SEAL.search(source.read())
    if not seal:
        raise damaged(place, "it is cut short, or is no export")
    if (version := int(seal[1])) > VERSION:
        raise AgentViewError(
            f"{place} is an export of version {version}, and this Agent View reads up to {VERSION}. Nothing was "
            "imported. Upgrade Agent View, then import it again."
        )
    if (digest := _digest(file)) != seal[2].decode():
        raise damaged(place, "its contents do not match its digest")
    return digest


def unpack(file: Path, place: str, folder: Path) -> Unpacked:
    try:
        with zipfile.ZipFile(file) as archive:
            _require_fit(archive.infolist(), folder.parent)
            for member in archive.infolist():
                Path(archive.extract(member, folder)).chmod(_mode(member.external_attr >> 16))
        manifest = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=Manifest)
        named = (task.id for task in manifest.tasks if ID_PATTERN.fullmatch(task.id))
        events: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
        parcel = Unpacked(
            manifest, {it: events.decode_lines((folder / it / _LOG).read_bytes()) for it in named}, folder
        )
        vet(parcel)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, FileExistsError) as error:
        raise damaged(place, f"{os.path.relpath(error.filename, folder)} is missing or misplaced") from None
    except _UNREADABLE as error:
        raise damaged(place, str(error)) from None
    return parcel


def damaged(place: str, why: str) -> AgentViewError:
    return AgentViewError(
        f"{place} is damaged: {one_line(why, 400)}. Nothing was imported. Copy or export it again, or move it away."
    )


def _require_fit(members: list[zipfile.ZipInfo], folder: Path) -> None:
    """No more is ever read of a member than it declares."""
    if _is_too_large(members):
        raise UnsoundError(f"it is too large. {_LIMITS}")
    for member in members:
        if not (_MEMBER.fullmatch(member.filename) and is_plain_path(member.filename)):
            raise UnsoundError(f"no export has a file named {member.filename!r}")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.header_offset < 0:
            raise UnsoundError(f"{member.filename} is not placed or compressed as in an export")
    if (size := sum(member.file_size for member in members)) > shutil.disk_usage(folder).free:
        raise AgentViewError(f"There is no room for {size // 10**6:,} MB in {folder}. Free some, then import again.")


def _is_too_large(members: list[zipfile.ZipInfo]) -> bool:
    records = (each for each in members if each.filename == _MANIFEST or each.filename.partition("/")[2] == _LOG)
    return (
        len(members) > _MAX_FILES
        or sum(each.file_size for each in members) > _MAX_BYTES
        or sum(each.file_size for each in records) > _MAX_RECORD_BYTES
    )


def _mode(original: int) -> int:
    return 0o755 if original & 0o100 else 0o644


def _digest(file: Path) -> str:
    digest, left = hashlib.sha256(), file.stat().st_size - _DIGITS
    with file.open("rb") as source:
        while chunk := source.read(min(left, _CHUNK)):
            digest.update(chunk)
            left -= len(chunk)
    return digest.hexdigest()

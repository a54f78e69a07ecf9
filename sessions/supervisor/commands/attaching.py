"""Copies what the user attaches, so that the task has it whatever becomes of the original. All of it blocks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sessions import images
from sessions.decoding import decode
from sessions.errors import AgentViewError
from sessions.rpc.call import Caller
from sessions.spelling import as_on_disk
from sessions.task import MAX_ATTACHMENTS, MAX_IMAGE_BYTES, MAX_TEXT_BYTES, Attachment
from sessions.text import one_line


class Copy(NamedTuple):
    attachment: Attachment
    data: bytes


def read_all(paths: Sequence[str], caller: Caller) -> list[Copy]:
    if len(paths) > MAX_ATTACHMENTS:
        raise AgentViewError(f"At most {MAX_ATTACHMENTS} files can be attached at once. Send the rest with `continue`.")
    copies = (
        copy for path in paths for copy in _copies(as_on_disk(caller.folder / path), MAX_ATTACHMENTS // len(paths))
    )
    return list({copy.attachment.file: copy for copy in copies}.values())


def read_again(attachments: Sequence[Attachment], folder: Path) -> list[Copy]:
    """Another task's, as far as it still has them. A mention is written up afresh when a round starts."""
    kept = (replace(each, waiting=True) for each in attachments if each.task or (folder / each.file).exists())
    return [Copy(each, b"" if each.task else (folder / each.file).read_bytes()) for each in kept]


def store(copies: Sequence[Copy], folder: Path) -> tuple[Attachment, ...]:
    for copy in copies:
        images.store(copy.data, folder / copy.attachment.file)
    return tuple(copy.attachment for copy in copies)


def joined(earlier: Iterable[Attachment], later: Iterable[Attachment]) -> tuple[Attachment, ...]:
    return tuple({each.file: each for each in (*earlier, *later)}.values())


def _copies(path: Path, most: int) -> list[Copy]:
    name, data = one_line(path.name), _read(path)
    decoded = decode(data[:MAX_TEXT_BYTES])
    if decoded.binary:
        try:
            pieces = images.fit_in_pieces(data, name, most)
        except images.NoImageError:
            raise AgentViewError(f"{name} is neither text nor an image. Convert it to text, PNG or JPEG.") from None
        return [Copy(Attachment(name=image.name, file=image.file, image=image), piece) for image, piece in pieces]
    if len(data) > MAX_TEXT_BYTES:
        raise AgentViewError(f"{name} is over the limit of 1 MB for text. Attach the part that matters.")
    data = decoded.text.encode()
    return [Copy(Attachment(name=name, file=f"attached-{images.digest(data)}.txt"), data)]


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise AgentViewError(f"Cannot attach {path}: it is no ordinary file. Name an image or a text file.")
        with path.open("rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise AgentViewError(f"Cannot attach {one_line(str(path), 500)}: {why}. Check the path.") from None

"""Files from the browser, as `Client` takes them."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from msgspec import Struct

from sessions.errors import AgentViewError
from sessions.task import MAX_ATTACHMENTS
from sessions.text import one_line

MAX_UPLOAD_BYTES = 40_000_000  # with one message
_NAME_CHARACTERS = 60  # a file system takes 255 bytes


class Upload(Struct, frozen=True):
    name: str
    data: bytes


@contextlib.contextmanager
def on_disk(uploads: Sequence[Upload]) -> Iterator[tuple[str, ...]]:
    """Their paths. Each has a folder of its own, since a phone calls every photo "image.jpg"."""
    if len(uploads) > MAX_ATTACHMENTS:
        raise AgentViewError(f"At most {MAX_ATTACHMENTS} files can be attached at once. Send the rest afterwards.")
    with tempfile.TemporaryDirectory(prefix="agent-view-upload-") as scratch:
        paths = [Path(scratch, str(number), _name(upload)) for number, upload in enumerate(uploads)]
        for path, upload in zip(paths, uploads, strict=True):
            path.parent.mkdir()
            path.write_bytes(upload.data)
        yield tuple(map(str, paths))


def _name(upload: Upload) -> str:
    return PurePath(one_line(upload.name, 1000)).name[-_NAME_CHARACTERS:].lstrip(".") or "attachment"

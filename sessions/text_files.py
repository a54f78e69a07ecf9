"""Text that the user hands over in a file or a pipe."""

from pathlib import Path
from typing import BinaryIO

from sessions.errors import AgentViewError
from sessions.task import MAX_TEXT_BYTES
from sessions.text import uncoloured


def read_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return read_text(file, str(path))
    except OSError as error:
        raise AgentViewError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_text(source: BinaryIO, name: str) -> str:
    if len(data := source.read(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
        raise AgentViewError(f"{name} is over the limit of 1 MB. Split it, or move the bulk to a file that it names.")
    from sessions.decoding import decode  # most commands read no file

    if (decoded := decode(data)).binary:
        raise AgentViewError(f"{name} is not text. Save it as plain text or Markdown, and try again.")
    return uncoloured(decoded.text)

"""Reading a file: numbered lines of plain text, however it was saved, or an image."""

import asyncio
from pathlib import Path

from pydantic import Field

from sessions import images
from sessions.decoding import decode
from sessions.errors import AgentViewError
from sessions.task import MAX_IMAGE_BYTES
from sessions.text import as_displayed, count
from sessions.tools.file_tool import MAX_LOADED_BYTES, FileTool, sight_of
from sessions.tools.opening import read_start
from sessions.tools.paths import explained, readable
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import Outcome, ToolError

_FOOTER = 250  # characters, for the line that says how to continue


class ReadFile(FileTool):
    """Read a text file, with line numbers, or see an image."""

    name = "read_file"
    effect = "read"
    _room: int = 50_000

    offset: int = Field(1, ge=0, description="First line, from 1")
    limit: int | None = Field(None, ge=1, description="Number of lines")
    column: int = Field(1, ge=0, description="Where to start in a very long line")

    def label(self) -> str:
        return f"read {self.path}"

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        await job.shell.catch_up()
        return await asyncio.to_thread(self._read, job)

    def _read(self, job: RoundContext) -> Outcome:
        with explained(job, self.path):
            path = readable(job, self.path)
            data = read_start(path, MAX_IMAGE_BYTES + 1)
        decoded = decode(data[:MAX_LOADED_BYTES])
        is_output = path.is_relative_to(job.outputs)
        if decoded.binary and not (is_output and path.suffix == ".txt"):
            return self._image(job, data)
        lines = (as_displayed(decoded.text) if is_output else decoded.text).split("\n")
        page, place = self._page(lines if lines[-1] else lines[:-1])
        if decoded.encoding != "utf-8":
            place += f" It is in {decoded.encoding}, which edits keep."
        if len(data) > MAX_LOADED_BYTES:
            place += f" That counts only its first {MAX_LOADED_BYTES // 10**6} MB: for the rest, use search or shell."
        return Outcome(f"{page}[{place}]", fitted=True, seen=sight_of(path, data))

    def _image(self, job: RoundContext, data: bytes) -> Outcome:
        try:
            image = images.keep(data, Path(self.path).name, job.outputs)
        except images.NoImageError:
            raise ToolError(f"{self.path} is a binary file, and no image. Inspect or convert it with shell.") from None
        except AgentViewError as error:
            raise ToolError(str(error)) from None
        return Outcome(f"[An image, shown at {image.width} by {image.height} pixels.]", images=(image,))

    def _page(self, lines: list[str]) -> tuple[str, str]:
        """The lines that fit, and a sentence on where they stand in the file."""
        first, skip, total = max(self.offset, 1), max(self.column, 1) - 1, len(lines)
        if first > total:
            return "", f"The file ends before line {first}: it has {total}." if total else "The file is empty."
        page: list[str] = []
        room = self._room - _FOOTER
        for number in range(first, min(first + (self.limit or total), total + 1)):
            line = f"{number}\t{lines[number - 1][0 if page else skip :]}\n"
            if len(line) > room + 1 and not page:
                column = skip + room - len(str(number))
                onward = f"Continue with offset={number}, column={column}."
                return f"{line[:room]}\n", f"Line {number} of {total} goes on. {onward}"
            if (room := room - len(line)) < 0 and page:
                break
            page.append(line)
        if len(page) == total:
            return "".join(page), f"The whole file: {count(total, 'line')}."
        last = first + len(page) - 1
        more = f" Continue with offset={last + 1}." if last < total else ""
        return "".join(page), f"Lines {first}-{last} of {total}.{more}"

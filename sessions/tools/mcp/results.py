"""A call's result, as text and images for the model."""

import base64
from pathlib import Path
from typing import TYPE_CHECKING

from sessions import images
from sessions.errors import AgentViewError
from sessions.task import Image
from sessions.text import one_line, well_formed
from sessions.tools.tool import Outcome

if TYPE_CHECKING:
    from mcp.types import CallToolResult, ContentBlock

MAX_IMAGES = 10


def outcome_of(result: "CallToolResult", tool: str, outputs: Path) -> Outcome:
    """It blocks while images are scaled and stored."""
    lines: list[str] = []
    kept: list[Image] = []
    left_out = 0
    for block in result.content:
        if (data := _image_data(block)) is None:
            lines.append(_text(block))
        elif len(kept) == MAX_IMAGES:
            left_out += 1
        else:
            name = f"image {len(kept) + 1} from {one_line(tool, 64)}"
            try:
                kept.append(images.keep(base64.b64decode(data), name, outputs))
                lines.append(f"[Attached: {name}]")
            except (AgentViewError, ValueError, OSError) as error:
                lines.append(f"[The server sent an image that cannot be shown: {error}]")
    if left_out:
        lines.append(f"[Only the first {MAX_IMAGES} images are shown, of {MAX_IMAGES + left_out}.]")
    if not result.content and result.structured_content is not None:
        lines.append(result.model_dump_json(include={"structured_content"}))
    return Outcome(well_formed("\n".join(lines)) or "[No output.]", ok=not result.is_error, images=tuple(kept))


def _image_data(block: "ContentBlock") -> str | None:
    if block.type == "image":
        return block.data
    if block.type == "resource" and (block.resource.mime_type or "").lower().startswith("image/"):
        return getattr(block.resource, "blob", None)  # an SVG comes as text
    return None


def _text(block: "ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource":
        return getattr(block.resource, "text", f"[Binary data from {block.resource.uri}]")
    if block.type == "resource_link":
        return f"[Link: {block.uri}]"
    return f"[The server sent {block.mime_type}, which cannot be shown.]"

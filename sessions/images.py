"""Images for the model: scaled down, and kept once each as a file beside the task's saved output."""

import hashlib
import io
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.task import MAX_IMAGE_BYTES, Image

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_MAX_PIXELS = 80_000_000
_LONG_EDGE = 1568  # providers scale down anything larger, or refuse it
_MAX_KEPT_BYTES = 1_000_000  # so that twenty fit in one request
_ORIENTATION = 0x0112  # the EXIF tag by which a camera says that it was held sideways


def keep(data: bytes, name: str, folder: Path) -> Image:
    """Store it as PNG or JPEG, which every API takes. It blocks, so call it in a thread."""
    if len(data) > MAX_IMAGE_BYTES:
        raise AgentViewError(f"{name} is over the limit of {MAX_IMAGE_BYTES // 10**6} MB. Save a smaller copy.")
    data, kind, (width, height) = _fitted(data, name)
    file = folder / f"image-{hashlib.sha256(data).hexdigest()[:16]}.{kind}"
    if not file.exists() or file.stat().st_size != len(data):
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    return Image(name=name, file=file.name, media_type=f"image/{kind}", width=width, height=height)


def _fitted(data: bytes, name: str) -> tuple[bytes, str, tuple[int, int]]:
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with Pillow.open(io.BytesIO(data), formats=_FORMATS) as opened:
            if opened.width * opened.height > _MAX_PIXELS:
                raise Pillow.DecompressionBombError
            small = max(opened.size) <= _LONG_EDGE and len(data) <= _MAX_KEPT_BYTES
            opened.load()
            upright = opened.getexif().get(_ORIENTATION, 1) == 1
            if small and upright and opened.format in ("PNG", "JPEG") and opened.mode != "CMYK":
                return data, opened.format.lower(), opened.size
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Pillow.DecompressionBombError:
        raise AgentViewError(f"{name} has over {_MAX_PIXELS // 10**6} million pixels. Save a smaller copy.") from None
    except (OSError, ValueError, SyntaxError):
        raise AgentViewError(f"{name} is damaged, or in an unknown format. Save it as PNG or JPEG.") from None
    picture.thumbnail((_LONG_EDGE, _LONG_EDGE))
    picture.save(sharp := io.BytesIO(), "PNG")
    if sharp.tell() <= _MAX_KEPT_BYTES:
        return sharp.getvalue(), "png", picture.size
    flat = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture).convert("RGB")
    flat.save(photo := io.BytesIO(), "JPEG", quality=80)
    return photo.getvalue(), "jpeg", picture.size

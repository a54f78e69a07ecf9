"""Images for the model: scaled down, and kept once each as a file beside the task's saved output."""

import hashlib
import io
import zlib
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.task import MAX_IMAGE_BYTES, Image

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_MAX_PIXELS = 80_000_000
_LONG_EDGE = 1568  # providers scale down anything larger, or refuse it
_MAX_KEPT_BYTES = 1_000_000  # so that twenty fit in one request
_ORIENTATION = 0x0112  # the EXIF tag by which a camera says that it was held sideways


class NoImageError(AgentViewError):
    """The bytes are something else."""


def keep(data: bytes, name: str, folder: Path) -> Image:
    """It blocks, so call it in a thread."""
    image, fitted = fit(data, name)
    store(fitted, folder / image.file)
    return image


def fit(data: bytes, name: str) -> tuple[Image, bytes]:
    """As PNG or JPEG, which every API takes."""
    data, kind, (width, height) = _fitted(_without_damaged_extras(data), name)
    file = f"image-{digest(data)}.{kind}"
    return Image(name=name, file=file, media_type=f"image/{kind}", width=width, height=height), data


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def store(data: bytes, file: Path) -> None:
    """The file is named for its content, so one of the right size is the same."""
    if not file.exists() or file.stat().st_size != len(data):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def _without_damaged_extras(data: bytes) -> bytes:
    """Browsers skip an optional PNG chunk whose checksum is wrong, and Pillow refuses the whole image."""
    if not data.startswith(b"\x89PNG") or len(data) > MAX_IMAGE_BYTES:
        return data
    kept, at = [data[:8]], 8
    while at + 12 <= len(data):
        chunk = data[at : at + 12 + int.from_bytes(data[at : at + 4])]
        if not chunk[4:5].islower() or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
        at += len(chunk)
    return b"".join([*kept, data[at:]])


def _fitted(data: bytes, name: str) -> tuple[bytes, str, tuple[int, int]]:
    from PIL import Image as Pillow
    from PIL import ImageOps, UnidentifiedImageError

    try:
        with Pillow.open(io.BytesIO(data), formats=_FORMATS) as opened:
            if len(data) > MAX_IMAGE_BYTES or opened.width * opened.height > _MAX_PIXELS:
                raise Pillow.DecompressionBombError
            small = max(opened.size) <= _LONG_EDGE and len(data) <= _MAX_KEPT_BYTES
            opened.load()
            upright = opened.getexif().get(_ORIENTATION, 1) == 1
            if small and upright and opened.format in ("PNG", "JPEG") and opened.mode != "CMYK":
                return data, opened.format.lower(), opened.size
            picture = ImageOps.exif_transpose(opened)
            if picture.mode.startswith("I;16"):  # converting would clip it
                picture = picture.convert("I").point(lambda level: level / 257)
            picture = picture.convert("RGBA")
    except Pillow.DecompressionBombError:
        limits = f"{MAX_IMAGE_BYTES // 10**6} MB or {_MAX_PIXELS // 10**6} million pixels"
        raise AgentViewError(f"{name} is over the limit of {limits}. Save a smaller copy.") from None
    except UnidentifiedImageError:
        raise NoImageError(f"{name} is in no known format of image. Save it as PNG or JPEG.") from None
    except (OSError, ValueError, SyntaxError):
        raise AgentViewError(f"{name} is a damaged image. Save it again.") from None
    picture.thumbnail((_LONG_EDGE, _LONG_EDGE))
    picture.save(sharp := io.BytesIO(), "PNG")
    if sharp.tell() <= _MAX_KEPT_BYTES:
        return sharp.getvalue(), "png", picture.size
    flat = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture).convert("RGB")
    flat.save(photo := io.BytesIO(), "JPEG", quality=80)
    return photo.getvalue(), "jpeg", picture.size

"""Images for the model: scaled down, and kept once each as a file beside the task's saved output."""

import contextlib
import hashlib
import io
import struct
import zlib
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from sessions.errors import AgentViewError
from sessions.task import MAX_IMAGE_BYTES, Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_MAX_PIXELS = 80_000_000
_LONG_EDGE = 1568  # providers scale down anything larger, or refuse it
_MAX_KEPT_BYTES = 1_000_000  # so that twenty fit in one request
_ORIENTATION = 0x0112  # the EXIF tag by which a camera says how it was held
_TURNS = ("FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90")

_Encoded = tuple[bytes, str, tuple[int, int]]  # with its format and size


class NoImageError(AgentViewError):
    """The bytes are something else."""


def keep(data: bytes, name: str, folder: Path) -> Image:
    """It blocks, so call it in a thread."""
    image, fitted = fit(data, name)
    store(fitted, folder / image.file)
    return image


def fit(data: bytes, name: str) -> tuple[Image, bytes]:
    """As PNG or JPEG, which every API takes, and with none of a camera's notes."""
    return fit_in_pieces(data, name, most=1)[0]


def fit_in_pieces(data: bytes, name: str, most: int) -> list[tuple[Image, bytes]]:
    """Like `fit`, but a very tall one is cut up, from top to bottom."""
    pieces, fitted = _fitted(_without_damaged_extras(data), name, most), []
    for number, (piece, kind, (width, height)) in enumerate(pieces, 1):
        label = f"{name} ({number} of {len(pieces)})" if pieces[1:] else name
        file = f"image-{digest(piece)}.{kind}"
        fitted.append((Image(name=label, file=file, media_type=f"image/{kind}", width=width, height=height), piece))
    return fitted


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


def _fitted(data: bytes, name: str, most: int) -> list[_Encoded]:
    from PIL import Image as Pillow
    from PIL import UnidentifiedImageError

    try:
        with Pillow.open(io.BytesIO(data), formats=_FORMATS) as opened:
            if len(data) > MAX_IMAGE_BYTES or opened.width * opened.height > _MAX_PIXELS:
                raise Pillow.DecompressionBombError
            small = max(opened.size) <= _LONG_EDGE and len(data) <= _MAX_KEPT_BYTES
            opened.draft(None, (_LONG_EDGE, _LONG_EDGE))  # a large JPEG is read at a fraction of its size
            opened.load()
            if small and opened.format and opened.mode != "CMYK" and _is_bare(opened, data):
                return [(data, opened.format.lower(), opened.size)]
            picture = _upright(opened)
            if picture.mode.startswith("I;16"):  # converting would clip it
                picture = picture.convert("I").point(lambda level: level / 257)
            picture = picture.convert("RGBA")
    except Pillow.DecompressionBombError:
        limits = f"{MAX_IMAGE_BYTES // 10**6} MB or {_MAX_PIXELS // 10**6} million pixels"
        raise AgentViewError(f"{name} is over the limit of {limits}. Save a smaller copy.") from None
    except UnidentifiedImageError:
        if data[4:8] == b"ftyp" and b"hei" in data[8:32]:
            raise AgentViewError(f"{name} is a HEIC image, which models cannot read. Save it as JPEG.") from None
        raise NoImageError(f"{name} is in no known format of image. Save it as PNG or JPEG.") from None
    except (OSError, ValueError, SyntaxError):
        raise AgentViewError(f"{name} is a damaged image. Save it again.") from None
    return list(map(_encoded, _cut(picture, most)))


def _is_bare(opened: "Picture", data: bytes) -> bool:
    """Whether it holds only its pixels. What a camera adds says where it was taken, and which way is up."""
    if opened.format == "JPEG":
        extras = [segment for segment, _ in getattr(opened, "applist", ()) if segment != "APP0"]
        return not extras and data.find(b"\xff\xd9") == len(data) - 2  # a motion photo has its video after the end
    return opened.format == "PNG" and not (getattr(opened, "text", None) or "exif" in opened.info)


def _upright(opened: "Picture") -> "Picture":
    """Pillow's own way writes the EXIF data anew, and fails on any tag that a camera got wrong."""
    from PIL.Image import Transpose

    with contextlib.suppress(SyntaxError, struct.error):
        if turn := dict(enumerate(_TURNS, 2)).get(opened.getexif().get(_ORIENTATION, 1)):
            return opened.transpose(Transpose[turn])
    return opened


def _cut(picture: "Picture", most: int) -> list["Picture"]:
    """Scaled down whole, a screenshot of a long page could not be read."""
    width, height = picture.size
    number = min(round(height / max(2 * width, _LONG_EDGE)), most)
    if number < 2:
        return [picture]
    edges = [height * place // number for place in range(number + 1)]
    overlap = width // 10  # so that a line of text is whole in one of the two
    return [picture.crop((0, top, width, min(bottom + overlap, height))) for top, bottom in pairwise(edges)]


def _encoded(picture: "Picture") -> _Encoded:
    from PIL import Image as Pillow

    picture.thumbnail((_LONG_EDGE, _LONG_EDGE))
    picture.save(sharp := io.BytesIO(), "PNG")
    if sharp.tell() <= _MAX_KEPT_BYTES:
        return sharp.getvalue(), "png", picture.size
    flat = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture).convert("RGB")
    flat.save(photo := io.BytesIO(), "JPEG", quality=80)
    return photo.getvalue(), "jpeg", picture.size

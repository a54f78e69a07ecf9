"""Real image files."""

import io

from PIL import Image


def picture(size=(40, 30), colour="red", kind="PNG", **options):
    Image.new("RGB", size, colour).save(saved := io.BytesIO(), kind, **options)
    return saved.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))

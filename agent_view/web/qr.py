"""A QR code as lines of text, two rows of the code to a line."""

from itertools import zip_longest

import segno

_BLOCKS = " ▄▀█"


def qr_lines(text: str, margin: int) -> list[str]:
    """The blocks are the dark squares, so show them black on white whatever the terminal's colours are."""
    rows = [list(row) for row in segno.make_qr(text, error="L").matrix_iter(border=margin)]
    pairs = zip_longest(rows[::2], rows[1::2], fillvalue=[0] * len(rows))
    return ["".join(_BLOCKS[2 * top + bottom] for top, bottom in zip(*pair, strict=True)) for pair in pairs]

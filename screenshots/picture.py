"""A running app's screen as an SVG that needs no particular font: every cell has its place, and borders are paths."""

import re
from collections.abc import Iterator
from html import escape

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.app import App

WIDTH, HEIGHT, MARGIN = 9, 20, 14  # of a cell, and around them all, in pixels
FONT = "'Fira Code','JetBrains Mono',Menlo,Consolas,'DejaVu Sans Mono',monospace"

# Each from the top left of its cell: the path, and how thick it is.
STROKES = {
    "─": ("m0 10.5h9", 1),
    "│": ("m4.5 0v20", 1),
    "├": ("m4.5 0v20m0-9.5h4.5", 1),
    "└": ("m4.5 0v10.5h4.5", 1),
    "╭": ("m9 10.5q-4.5 0-4.5 4.5v5", 1),
    "╮": ("m0 10.5q4.5 0 4.5 4.5v5", 1),
    "╰": ("m9 10.5q-4.5 0-4.5-4.5v-6", 1),
    "╯": ("m0 10.5q4.5 0 4.5-4.5v-6", 1),
    "━": ("m0 10h9", 2),
    "┃": ("m4 0v20", 2),
    "┏": ("m9 10h-5v10", 2),
    "┓": ("m0 10h4v10", 2),
    "┗": ("m9 10h-5v-10", 2),
    "┛": ("m0 10h4v-10", 2),
    "▎": ("m1.5 0v20", 3),
    "▌": ("m2 0v20", 4),
    **{block: (f"m4.5 20v-{2.5 * eighths}", 9) for eighths, block in enumerate("▁▂▃▄▅▆▇█", 1)},
}


def picture(app: App, title: str) -> str:
    width, height = app.size.width * WIDTH + 2 * MARGIN, app.size.height * HEIGHT + 2 * MARGIN
    grounds, marks = [], []
    for row, line in enumerate(_lines(app)):
        column = 0
        for text, style, _ in Segment.simplify(line):
            ink, ground = (colour.get_truecolor().hex for colour in (style.color, style.bgcolor))
            ink, ground = (ground, ink) if style.reverse else (ink, ground)
            x, y = column * WIDTH, row * HEIGHT
            if ground != app.current_theme.background:
                grounds.append(f'<path d="M{x} {y}h{cell_len(text) * WIDTH}v{HEIGHT}H{x}z" fill="{ground}"/>')
            look = ' font-weight="bold"' * bool(style.bold) + ' font-style="italic"' * bool(style.italic)
            marks += _marks(text, x, y, ink, look)
            column += cell_len(text)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{width}" height="{height}" rx="10" fill="{app.current_theme.background}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})" font-family="{FONT}" font-size="14.7"'
            ' style="font-variant-ligatures:none">',
            '<g shape-rendering="crispEdges">',
            *grounds,
            "</g>",
            *marks,
            "</g></svg>\n",
        ]
    )


def _lines(app: App) -> list[list[Segment]]:
    # As `App.export_screenshot` gets them; Textual has no public way to the cells.
    screen = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    plain = Style(color=app.current_theme.foreground, bgcolor=app.current_theme.background)
    return [[Segment(text, plain + style) for strip in line for text, style, _ in strip] for line in screen.strips]


def _marks(text: str, x: int, y: int, ink: str, look: str) -> Iterator[str]:
    for run in re.finditer(r"[!-~]+(?: [!-~]+)*|([─━])\1*|\S", text):
        left, length = x + cell_len(text[: run.start()]) * WIDTH, cell_len(run[0]) * WIDTH
        if run[0][0] in STROKES:
            path, thickness = STROKES[run[0][0]]
            path += f"h{length - WIDTH}" if length > WIDTH else ""
            yield f'<path d="M{left} {y}{path}" fill="none" stroke="{ink}" stroke-width="{thickness}"/>'
        else:
            place = (
                f'x="{left}" textLength="{length}"'
                if run[0].isascii()
                else f'x="{left + length / 2}" text-anchor="middle"'
            )
            yield f'<text {place} y="{y + 15}" fill="{ink}"{look}>{escape(run[0], quote=False)}</text>'

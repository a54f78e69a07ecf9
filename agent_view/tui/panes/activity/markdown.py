"""Markdown as styled lines. Textual's own widget mounts a widget for each paragraph, too slow for a transcript."""

from collections.abc import Sequence
from functools import lru_cache

from markdown_it.tree import SyntaxTreeNode as Node
from textual.content import Content

from agent_view.tui.support.text import led, wrapped
from agent_view.views.markdown import parsed
from agent_view.views.phrases import BLANK, MUTED, styled
from sessions.text import printable

_INLINE = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_CODE_GROUND = "on $surface"


@lru_cache(maxsize=64)
def markdown(text: str, width: int) -> list[Content]:
    return _blocks(parsed(text).children, max(width, 4))


def growing_markdown(text: str, width: int) -> list[Content]:
    """For text that is still arriving: the paragraphs that are complete come from the cache."""
    settled, _, rest = text.rpartition("\n\n")
    if not settled or settled.count("```") % 2:
        return markdown(text, width)
    return [*markdown(settled, width), BLANK, *markdown(rest, width)]


def _blocks(nodes: Sequence[Node], width: int, *, tight: bool = False) -> list[Content]:
    lines: list[Content] = []
    for node in nodes:
        lines += [BLANK] if lines and not tight else []
        lines += _block(node, max(width, 2))
    return lines


def _block(node: Node, width: int) -> list[Content]:
    match node.type:
        case "heading":
            return wrapped(_inline(node).stylize_before("bold $primary"), width)
        case "bullet_list" | "ordered_list":
            return _list(node, width)
        case "blockquote":
            bar = styled("▏ ", MUTED)
            return led(_blocks(node.children, width - 2), bar, bar)
        case "fence" | "code_block":
            return _code(node.content.rstrip("\n"), node.info.strip().partition(" ")[0], width)
        case "table":
            return _table(node, width)
        case "hr":
            return [styled("─" * width, "$border-blurred")]
    return wrapped(_inline(node), width)


def _inline(node: Node) -> Content:
    if node.type in ("softbreak", "hardbreak"):
        return Content("\n" if node.type == "hardbreak" else " ")
    if node.type in ("text", "code_inline"):
        return styled(printable(node.content), "$accent" if node.type == "code_inline" else "")
    text = BLANK.join(map(_inline, node.children))
    text = text.stylize_before(_INLINE[node.type]) if node.type in _INLINE else text
    address = printable(str(node.attrs["href"])) if node.type == "link" else text.plain
    return text if address == text.plain else text + styled(f" ({address})", MUTED)


def _list(node: Node, width: int) -> list[Content]:
    lines = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        bullet = styled(f"{number}. " if node.type == "ordered_list" else "• ", MUTED)
        lines += led(_blocks(item.children, width - bullet.cell_length, tight=True) or [BLANK], bullet)
    return lines


def _code(code: str, language: str, width: int) -> list[Content]:
    from textual.highlight import highlight

    coloured = highlight(code.expandtabs(4), language=language or "text").split(allow_blank=True)
    pieces = (piece for line in coloured for piece in line.fold(max(width - 2, 2)))
    return [piece.pad_left(1).truncate(width, pad=True).stylize_before(_CODE_GROUND) for piece in pieces]


def _table(node: Node, width: int) -> list[Content]:
    rows = [[_inline(cell) for cell in row.children] for part in node.children for row in part.children]
    widths = [max(2, *(cell.cell_length for cell in column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * (len(widths) - 1) > width and max(widths) > 2:
        widths[widths.index(max(widths))] -= max(max(widths) // 20, 1)
    head, *body = rows
    lines = _table_row([cell.stylize_before("bold") for cell in head], widths)
    lines.append(styled("  ".join("─" * size for size in widths), "$border-blurred"))
    return lines + [line for row in body for line in _table_row(row, widths)]


def _table_row(cells: list[Content], widths: list[int]) -> list[Content]:
    columns = [(cell.wrap(size), size) for cell, size in zip(cells, widths, strict=True)]
    return [
        Content("  ").join((lines[y] if y < len(lines) else BLANK).truncate(size, pad=True) for lines, size in columns)
        for y in range(max(len(lines) for lines, _ in columns))
    ]

"""Markdown as nodes. HTML in it stays text, an image is only named, and a link shows where it leads."""

from functools import lru_cache

from markdown_it.tree import SyntaxTreeNode
from textual.content import Content

from agent_view.page.nodes import Child, Node, h
from agent_view.page.screens.controls import outside
from agent_view.views.diffs.syntax import coloured
from agent_view.views.markdown import parsed
from sessions.text import head_and_tail

MOST_SHOWN = 60_000  # characters
_TAGS = {"p", "ul", "li", "blockquote", "hr", "strong", "em", "s", "thead", "tbody", "tr", "th", "td"}


@lru_cache(maxsize=1024)
def prose(text: str) -> Node:
    return h("div.prose", map(_shown, parsed(head_and_tail(text, MOST_SHOWN)).children), dir="auto")


def _shown(node: SyntaxTreeNode) -> Child:
    inner = [_shown(child) for child in node.children]
    match node.type:
        case "text":
            return node.content
        case "softbreak" | "hardbreak":
            return h("br") if node.type == "hardbreak" else " "
        case "code_inline":
            return h("code", node.content)
        case "fence" | "code_block":
            lines = coloured(node.content.rstrip("\n").split("\n"), node.info.strip().partition(" ")[0])
            return h("pre", Content("\n").join(lines))
        case "heading":
            return h("h3", inner)
        case "ordered_list":
            return h("ol", inner, start=str(node.attrs.get("start", 1)))
        case "table":
            return h("div.table", h("table", inner), tabindex="0")
        case "link" | "image":
            return _reference(inner, str(node.attrs.get("href") or node.attrs.get("src") or ""))
    return h(node.tag, inner) if node.tag in _TAGS else inner


def _reference(words: list[Child], url: str) -> Child:
    return outside(url, url) if words == [url] else [words, h("span.muted", " (", outside(url, url), ")")]

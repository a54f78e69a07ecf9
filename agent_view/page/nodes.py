"""The page as a tree. The browser makes an element of each node and a text of each string, and parses no HTML."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeAlias

from msgspec import Struct
from textual.content import Content

from sessions.text import printable

_CLASSES = {"$text-muted": "muted"}


class Node(Struct, frozen=True, array_like=True):
    tag: str  # empty for a node that the browser already has
    attributes: dict[str, str]
    children: "tuple[Node | str, ...] | None"  # None where the browser fills them in
    key: str = ""  # by which it is known among its siblings, from one frame to the next


Child: TypeAlias = "Node | Content | str | Iterable[Child] | None"


def h(tag: str, *children: Child, key: str = "", **attributes: str | bool | None) -> Node:
    """The tag may end in classes, as in "p.muted". `aria_label` stands for "aria-label". Empty children go."""
    name, *classes = tag.split(".")
    given = {"class": " ".join(classes).strip() or None, **attributes}
    kept = {
        attribute.replace("_", "-"): "" if value is True else value
        for attribute, value in given.items()
        if value is not None and value is not False
    }
    return Node(name, kept, tuple(flat(children)), key)


def slot(tag: str, key: str = "", **attributes: str) -> Node:
    """An element whose children are the browser's affair."""
    node = h(tag, key=key, **attributes)
    return Node(node.tag, node.attributes, None, key)


def flat(children: Iterable[Child]) -> Iterator[Node | str]:
    for child in filter(None, children):
        if isinstance(child, Node):
            yield child
        elif isinstance(child, str):
            yield printable(child)
        elif isinstance(child, Content):
            yield from _stretches(child)
        else:
            yield from flat(child)


def classes(*styles: str) -> str:
    """For styles of the dashboard's, such as "bold $warning". The last colour wins."""
    words = " ".join(styles).split()
    colours = [_CLASSES.get(word, word[1:]) for word in words if word.startswith("$")]
    return " ".join([*(word for word in words if not word.startswith("$")), *colours[-1:]])


def _stretches(phrase: Content) -> Iterator[Node | str]:
    edges = {0, len(phrase), *(min(edge, len(phrase)) for span in phrase.spans for edge in span[:2])}
    for start, end in pairwise(sorted(edges)):
        look = classes(*(str(span.style) for span in phrase.spans if span.start <= start < span.end))
        text = printable(phrase.plain[start:end])
        yield Node("span", {"class": look}, (text,)) if look else text

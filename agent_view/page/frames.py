"""Sends a browser only what it lacks."""

import secrets

import msgspec

from agent_view.page.nodes import Node

_REMEMBERED = 64


class Frames:
    """The screens that were last sent, by name. A browser that names none of them is sent a whole one."""

    def __init__(self) -> None:
        self._screens: dict[str, Node] = {}

    def get(self, name: str) -> Node | None:
        return self._screens.get(name)

    def line(self, screen: Node, shown: Node | None) -> bytes:
        self._screens[name := secrets.token_hex(6)] = screen
        if len(self._screens) > _REMEMBERED:
            del self._screens[next(iter(self._screens))]
        return msgspec.json.encode({"name": name, "screen": abridged(screen, shown)}) + b"\n"


def abridged(node: Node, shown: Node | None) -> Node:
    """With a stub for each keyed node that is as it was."""
    if node == shown:
        return Node("", {}, None, node.key)
    if shown is None or shown.tag != node.tag or not (shown.children and node.children):
        return node
    before = {child.key: child for child in shown.children if isinstance(child, Node) and child.key}
    children = (abridged(it, before.get(it.key)) if isinstance(it, Node) else it for it in node.children)
    return Node(node.tag, node.attributes, tuple(children), node.key)

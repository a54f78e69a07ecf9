"""Links, buttons and forms. The scripts in `static/` know them by their `data-` attributes."""

import zlib
from urllib.parse import urlencode

from agent_view.page.nodes import Child, Node, h, slot
from agent_view.page.uploads import MAX_UPLOAD_BYTES
from sessions.task import MAX_ATTACHMENTS, Task
from sessions.verdict import verdict


def address(task_id: str, tab: str = "") -> str:
    return f"#/{task_id}/{tab}".rstrip("/")


def standing(task: Task) -> str:
    """By which the browser can tell that a sheet's verdict is no longer the task's."""
    return f"{task.tree} {verdict(task).word}"


def part(name: str, /, **wanted: str | int) -> str:
    """The address of a method of `PageParts`."""
    return f"parts/{name}?{urlencode(wanted)}"


def lazy(url: str, *, key: str = "", lines: int = 1) -> Node:
    """It is filled when it comes into sight, and until then takes the room of that many lines."""
    return slot("div.lazy", key, data_load=url, data_lines=str(lines))


def glyph(sign: Child, look: str = "") -> Node:
    return h(f"span.glyph.{look}", sign, aria_hidden="true")


def opener(label: Child, url: str, look: str = "", **attributes: str | bool | None) -> Node:
    return h(f"button.{look}", label, key="", type="button", data_sheet=url, aria_haspopup="dialog", **attributes)


def outside(label: Child, url: str) -> Node:
    if not url.lower().startswith(("https://", "http://", "mailto:")):
        return h("span", label)
    return h("a", label, href=url, target="_blank", rel="noreferrer")


def form(do: str, *children: Child, look: str = "", draft: str | None = None, **fields: str) -> Node:
    """`do` names one of the `deeds`, and `fields` are its arguments. What is typed in it is kept under `draft`."""
    hidden = [h("input", type="hidden", name=name, value=value) for name, value in {"do": do, **fields}.items()]
    name = draft or f"{do} {zlib.crc32(ascii(fields).encode())}"
    return h(f"form.{look}", hidden, children, key=name, data_name=name, data_draft=bool(draft))


def deed(label: Child, do: str, task: Task, look: str = "", **fields: str) -> Node:
    return form(do, h(f"button.{look}", label), look="deed", draft=None, task=task.id, **fields)


def unmerge(task: Task, label: str, look: str = "") -> Node | None:
    return deed(label, "unmerge", task, look, commit=task.landed.after) if task.landed else None


def file_picker(label: Child, name: str) -> Node:
    limits = {"data_most": str(MAX_ATTACHMENTS), "data_most_bytes": str(MAX_UPLOAD_BYTES)}
    picker = h("input.unseen", key="", type="file", accept="image/*", multiple=True, aria_label=name, **limits)
    return h("label.button.attach", label, picker)


def picked_files() -> Node:
    return slot("ul.attachments", aria_label="Attachments")


def sheet(title: str, *body: Child) -> list[Node]:
    close = h("button.icon", "✕", type="button", data_close=True, aria_label="Close")
    return [h("header", h("h2", title, id="sheet-title"), close), h("div.body", body)]


def buttons(*children: Child) -> Node:
    return h("div.buttons", children)

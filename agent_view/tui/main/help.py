"""The keys, with those of the focused pane first."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from agent_view.tui.support import keys
from agent_view.tui.support.text import key_hint
from agent_view.tui.widgets.dialog import Dialog
from agent_view.views.phrases import BLANK, MUTED, styled

Section = tuple[str, list[tuple[str, str]]]

_TWO_COLUMNS_FROM = 116
_WRITING = [
    ("enter", "Send"),
    ("^j", "Start a new line"),
    ("@", "Complete a file's name"),
    ("↑ ↓", "Recall what you sent before"),
    ("^g", "Write in $EDITOR"),
    ("^o", "Show options, or change the model"),
    ("^l", "Start a task for each item of a list"),
]


class HelpScreen(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark", "cancel")]
    DEFAULT_CSS = """
    HelpScreen #frame { width: 116; padding: 0 2; }
    HelpScreen Horizontal { height: auto; }
    HelpScreen Horizontal Static { width: 1fr; }
    """

    def __init__(self, behind: Screen[None], remapped: Mapping[str, str]) -> None:
        super().__init__("Keys")
        self._sections = [("This pane", _pane_keys(behind)), *_commands(remapped), ("Writing", _WRITING)]

    def body(self) -> ComposeResult:
        half = 3 if self.app.size.width >= _TWO_COLUMNS_FROM else len(self._sections)
        columns = [sections for sections in (self._sections[:half], self._sections[half:]) if sections]
        yield Horizontal(*(Static(Content("\n").join(_lines(column))) for column in columns))


def _lines(sections: list[Section]) -> Iterator[Content]:
    for heading, entries in sections:
        yield from (BLANK, styled(heading.upper(), f"bold {MUTED}"))
        yield from (key_hint(f"{key:<10}", text, "") for key, text in entries)


def _commands(remapped: Mapping[str, str]) -> Iterator[Section]:
    for heading, commands in keys.SECTIONS.items():
        entries = [(key, command.help) for command in commands if (key := keys.key_for(command.name, remapped))]
        yield heading, [*entries, ("1…9", "Take a choice on the task's card")] if heading == "Tasks" else entries


def _pane_keys(screen: Screen[None]) -> list[tuple[str, str]]:
    found: dict[str, list[str]] = {}
    for key, (node, binding, _, _) in screen.active_bindings.items():
        inherited = binding.action.startswith(("scroll_", "page_"))
        if node not in (screen, screen.app) and binding.description and not inherited:
            found.setdefault(binding.tooltip or binding.description, []).append(keys.display(key))
    return [(" ".join(sorted(names, key=len, reverse=True)[:2]), text) for text, names in found.items()]

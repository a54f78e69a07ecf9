"""The frame that every dialog shares, and the plain questions: yes or no, some text, one of a list."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.style import Style
from textual.widgets import Input, OptionList, Static

from agent_view.tui.support.keys import display
from agent_view.tui.support.text import key_hint
from agent_view.tui.widgets.editor import Editor
from sessions.text import one_line, printable

_T = TypeVar("_T")
_Other = TypeVar("_Other")
DialogHint = tuple[str, str]  # a key as Textual names it, and what it does

_KEY_NAMES = {"right": "←→", "down": "↑↓"}


class Hints(Static):
    """A line of keys. Clicking one presses it."""

    ALLOW_SELECT = False

    def offer(self, *hints: DialogHint) -> None:
        self.update(Content("  ").join(self._hint(key, label) for key, label in hints))

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    @staticmethod
    def _hint(key: str, label: str) -> Content:
        return key_hint(_KEY_NAMES.get(key) or display(key), label).stylize(Style.from_meta({"key": key}))


class Dialog(ModalScreen[_T]):
    """A titled frame around `body`, which scrolls, above a line of keys, which stays in view.

    `about` goes above the body. Escape answers with `cancelled`.
    """

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        overflow: hidden;
        background: $background 70%;
        #frame {
            width: 80;
            max-width: 100%;
            height: auto;
            max-height: 100%;
            padding: 1 1 0 2;
            background: $surface;
            border: round $primary;
            border-title-color: $foreground;
            border-title-style: bold;
            scrollbar-size: 1 1;
            scrollbar-gutter: stable;
            scrollbar-background: $surface;
        }
        #hints { dock: bottom; height: auto; max-height: 3; padding-top: 1; background: $surface; }
        #about { margin-bottom: 1; }
        .gap { margin-top: 1; }
        &.-cramped #about, &.-cramped .gap { margin: 0; }
        Input, Input:focus { height: 1; padding: 0 1; border: none; background: $panel; }
        OptionList, OptionList:focus {
            padding: 0;
            border: none;
            background: $surface;
            background-tint: transparent;
            scrollbar-size: 1 1;
            scrollbar-background: $surface;
            & > .option-list--option { padding: 0 1; }
        }
        &.-cramped #frame { padding: 0; }
        &.-cramped #hints { padding: 0; max-height: 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel", priority=True),
        Binding("j", "scroll_body(1)", show=False),
        Binding("k", "scroll_body(-1)", show=False),
    ]

    def __init__(self, title: str, *, about: Content | None = None, cancelled: _T | None = None) -> None:
        super().__init__()
        self._about, self._cancelled = about, cancelled
        self._frame = VerticalScroll(id="frame")
        self._frame.border_title = Content(one_line(title))
        self._hints = Hints(id="hints")

    def body(self) -> ComposeResult:
        yield from ()

    def hints(self) -> Sequence[DialogHint]:
        return [("escape", "Close")]

    def compose(self) -> ComposeResult:
        with self._frame:
            if self._about:
                yield Static(self._about, id="about")
            yield from self.body()
            yield self._hints

    def on_mount(self) -> None:
        self.refresh_hints()

    def on_resize(self) -> None:
        self.set_class(self.app.size.height < 12 or self.app.size.width < 40, "-cramped")

    def refresh_hints(self) -> None:
        self._hints.offer(*self.hints())

    def answer(self, result: _T | None) -> None:
        """Like `dismiss`, but a second key press that was already on its way closes nothing else."""
        if self.is_active:
            self.dismiss(result)

    async def ask(self, other: "Dialog[_Other]") -> _Other | None:
        """From a worker, open another dialog over this one, unless this one has closed meanwhile."""
        if not self.is_active:
            return None
        # Closing cancels our workers. Unshielded, that can reach the app's own message loop and end it.
        return await asyncio.shield(self.app.push_screen_wait(other))

    def action_cancel(self) -> None:
        self.answer(self._cancelled)

    def action_scroll_body(self, lines: int) -> None:
        self._frame.scroll_relative(y=lines, animate=False)


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "confirm", "Yes"), Binding("n", "cancel", show=False)]

    def __init__(self, title: str, body: str | Content, *, verb: str = "Yes") -> None:
        super().__init__(title, cancelled=False)
        self._body = Content(printable(body)) if isinstance(body, str) else body
        self._verb = verb

    def body(self) -> ComposeResult:
        yield Static(self._body)

    def hints(self) -> Sequence[DialogHint]:
        return [("y", self._verb), ("escape", "Cancel")]

    def action_confirm(self) -> None:
        self.answer(True)


class Prompt(Dialog[str | None]):
    """Asks for text. `lines` says that more than one is welcome."""

    AUTO_FOCUS = "TextArea"
    DEFAULT_CSS = "Prompt Editor { padding: 0 1; background: $panel; }"

    def __init__(self, title: str, value: str = "", *, about: Content | None = None, lines: bool = False) -> None:
        super().__init__(title, about=about)
        self._lines = lines
        self._editor = Editor(printable(value))
        self._frame.can_focus = False  # or a click beside the field would leave the keys nowhere to go

    def body(self) -> ComposeResult:
        yield self._editor

    def hints(self) -> Sequence[DialogHint]:
        more = [("ctrl+j", "New line"), ("ctrl+g", "$EDITOR")] if self._lines else []
        return [("enter", "Save"), ("escape", "Cancel"), *more]

    def on_editor_submitted(self) -> None:
        self.answer(self._editor.text.strip())


class Pick(Dialog[str | None]):
    """One of a list, narrowed as the user types. With `any_text`, what was typed is a choice too."""

    AUTO_FOCUS = "Input"
    DEFAULT_CSS = "Pick #frame OptionList { max-height: 14; text-wrap: nowrap; text-overflow: ellipsis; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("pagedown", "move(10)", show=False, priority=True),
        Binding("pageup", "move(-10)", show=False, priority=True),
    ]
    PLACEHOLDER = "Type to narrow the list"
    _MOST_SHOWN = 200

    def __init__(
        self, title: str, choices: Sequence[str], *, about: Content | None = None, any_text: bool = False
    ) -> None:
        super().__init__(title, about=about)
        self.choices, self._any_text = choices, any_text
        self._matches: list[str] = []
        self._list = OptionList(classes="gap")
        self._list.can_focus = self._frame.can_focus = False

    def body(self) -> ComposeResult:
        yield Input(placeholder=self.PLACEHOLDER if self.choices else "Type a name")
        yield self._list

    def hints(self) -> Sequence[DialogHint]:
        return [("enter", "Choose"), ("escape", "Cancel"), ("down", "Move")]

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value.strip())

    def action_move(self, step: int) -> None:
        self._list.highlighted = (self._list.highlighted or 0) + step

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _choose(self) -> None:
        if self._list.highlighted is not None:
            self.answer(self._matches[self._list.highlighted])

    def matching(self, typed: str) -> list[str]:
        """The best first."""
        matches = [choice for choice in self.choices if typed.casefold() in choice.casefold()]
        return sorted(matches, key=lambda choice: choice != typed)

    def row(self, choice: str) -> Content:
        return Content(one_line(choice))

    def _narrow(self, typed: str) -> None:
        self._matches = self.matching(typed)[: self._MOST_SHOWN]
        if self._any_text and typed and typed not in self._matches:
            self._matches.append(typed)
        self._list.set_options(map(self.row, self._matches))
        self._list.highlighted = 0

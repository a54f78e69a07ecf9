"""A confirmation that first asks the supervisor what would happen."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from agent_view.tui.widgets.dialog import Dialog, DialogHint
from agent_view.views.wording import muted, problem
from sessions.errors import AgentViewError

_T = TypeVar("_T")


class Preview(Dialog[_T]):
    """`y` goes ahead unless there is an obstacle. Pressed while loading, it counts once the preview is `clear`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "confirm", "Yes"), Binding("n", "cancel", show=False)]

    def __init__(self, title: str, *, cancelled: _T | None = None) -> None:
        super().__init__(title, cancelled=cancelled)
        self.loaded = False
        self._failed = False
        self._confirmed_early = False
        self._text = Static(muted("Looking…"))

    async def load(self) -> None:
        raise NotImplementedError

    def describe(self) -> Content:
        raise NotImplementedError

    def go_ahead(self) -> None:
        raise NotImplementedError

    def offers(self) -> Sequence[DialogHint]:
        """The keys besides Escape, the one that goes ahead first."""
        raise NotImplementedError

    @property
    def possible(self) -> bool:
        """Whether going ahead would do anything."""
        return True

    @property
    def clear(self) -> bool:
        """Whether there is nothing that the user has to see before going ahead."""
        return self.possible

    @property
    def columns(self) -> int:
        return self._frame.scrollable_content_region.width

    def body(self) -> ComposeResult:
        yield self._text

    def hints(self) -> Sequence[DialogHint]:
        offers = [] if self._failed else self.offers()
        return [*(hint for hint in offers if hint[0] != "y" or not self.loaded or self.possible), ("escape", "Cancel")]

    def on_mount(self) -> None:
        self.reload()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def reload(self) -> None:
        self.loaded = self._failed = False
        self._load()

    def redraw(self) -> None:
        if self.loaded:
            self._text.update(self.describe())
        self.refresh_hints()

    def fail(self, error: AgentViewError) -> None:
        self.loaded, self._failed = False, True
        self._text.update(problem(str(error)))
        self.refresh_hints()

    def action_confirm(self) -> None:
        if self.loaded and self.possible:
            self.go_ahead()
        elif self.loaded or self._failed:
            self.app.bell()
        else:
            self._confirmed_early = True

    @work(exclusive=True)
    async def _load(self) -> None:
        try:
            await self.load()
        except AgentViewError as error:
            self.fail(error)
        else:
            self.loaded = True
            self.redraw()
            if self._confirmed_early and self.clear:
                self.go_ahead()
        self._confirmed_early = False

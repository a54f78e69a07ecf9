import contextlib

import pytest
from textual.app import App

from agent_view.views.theme import THEMES
from tests.support.dashboard import Typist, frameless, timeless


class Host(App):
    """The least that a pane or a dialog needs around it."""

    def __init__(self, pane):
        super().__init__()
        self.pane, self.answers, self.heard = pane, [], []
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = THEMES[0].name

    def compose(self):
        if self.pane:
            yield self.pane

    def on_timeline_pane_forked(self, message):
        self.heard.append(message)


class User(Typist):
    @property
    def told(self):
        return " ".join(notification.message for notification in self.app._notifications)

    async def type(self, text):
        await self.press(*("ctrl+j" if letter == "\n" else letter for letter in text))

    async def answer(self):
        return (await self.until(lambda: self.app.answers))[0]


@pytest.fixture
def opened():
    """`async with opened(pane, task)` or `opened(dialog)` gives a user who looks at it."""

    @contextlib.asynccontextmanager
    async def opened(widget, task=None, size=(80, 24)):
        app = Host(widget if task else None)
        async with app.run_test(size=size) as pilot:
            if task:
                widget.focus()
                widget.show(task)
            else:
                await app.push_screen(widget, app.answers.append)
            yield User(pilot)

    with timeless(), frameless():
        yield opened

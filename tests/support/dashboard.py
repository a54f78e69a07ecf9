"""The dashboard under Textual's Pilot, read as a user reads it: by what is on the screen."""

import asyncio
import contextlib
import itertools
import threading
import time
from unittest import mock

from textual import events
from textual._compositor import Compositor
from textual.geometry import Region
from textual.keys import _character_to_key
from textual.widgets import Input, TextArea

from agent_view import feed
from agent_view.tui.app import Dashboard
from agent_view.tui.main import reading
from agent_view.tui.support import toasts

_AN_HOUR = 3600


class Typist:
    """Reads and types in any Textual app."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        for key, following in itertools.pairwise([*keys, ""]):
            if len(key) == len(following) == 1 and isinstance(self.app.focused, Input | TextArea):
                self.app.post_message(events.Key(_character_to_key(key), key))  # without Pilot's rest of 40 ms
            else:
                await self._keys_are_taken()
                await self.pilot.press(key)

    async def _keys_are_taken(self):
        """A plain app holds none back."""

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition, seconds=60):
        deadline, rest = time.monotonic() + seconds, 0.005
        while not (value := condition()):
            assert time.monotonic() < deadline, f"the condition never held on this screen:\n{self.screen}"
            await asyncio.sleep(rest := min(2 * rest, 0.05))
        return value

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.screen.__contains__, texts)))

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.screen)


class User(Typist):
    async def press(self, *keys):
        await super().press(*keys)
        await self._keys_are_taken()
        await self.pilot.pause()

    async def _keys_are_taken(self):
        await asyncio.wait_for(self.app.typeahead.held.join(), 60)

    async def command(self, label):
        """By way of the palette."""
        await self.press("ctrl+p")
        await self.paste(label)
        await self.press("enter")

    @property
    def selected(self):
        return self.app.main.list.cursor

    async def is_told(self, text):
        await self.until(lambda: any(text in toast.message for toast in self.app._notifications))

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()
        await self.press()

    async def click(self, text):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.screen.splitlines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y))


@contextlib.contextmanager
def timeless():
    """However slowly a test runs, no toast goes, no task counts as read, and the user is never away."""
    with (
        mock.patch.dict(toasts._SECONDS, dict.fromkeys(toasts._SECONDS, _AN_HOUR)),
        mock.patch.multiple(reading, _SECONDS_TO_READ=_AN_HOUR, _SECONDS_UNTIL_AWAY=_AN_HOUR),
    ):
        yield


def _paint_widgets(compositor, **_):
    if regions := compositor._dirty_regions.copy():
        compositor._dirty_regions.clear()
        list(compositor._get_renders(Region.from_union(regions).intersection(compositor.size.region)))


def frameless():
    """Widgets paint as usual, but Textual makes no frame of them for a terminal, nor dims what is behind a dialog.

    That would be a quarter of the work. So while a dialog is open, `screen` has only the dialog.
    """
    return mock.patch.object(Compositor, "render_update", _paint_widgets)


@contextlib.asynccontextmanager
async def dashboard(project, size=(160, 45), *, loads=True, shows_toasts=False, sends_frames=False):
    earlier = set(threading.enumerate())
    painting = contextlib.nullcontext() if sends_frames else frameless()
    with timeless(), painting, mock.patch.object(feed, "_SECONDS_BETWEEN_BATCHES", 0.03):
        async with Dashboard(project.client).run_test(size=size, notifications=shows_toasts) as pilot:
            user = User(pilot)
            await user.until(lambda: user.app.main.list.loaded or not loads)
            yield user
    # Quitting ends the process and its calls with it. Here, a late one would restart a supervisor that was stopped.
    for thread in set(threading.enumerate()) - earlier:
        if thread.name == "call":
            await asyncio.to_thread(thread.join, 10)

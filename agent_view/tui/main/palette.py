"""Textual's command palette, made safe for quick hands."""

import asyncio

from textual import on
from textual.await_complete import AwaitComplete
from textual.command import CommandPalette
from textual.message import Message
from textual.widgets import Input, OptionList


class Palette(CommandPalette):
    """Its handlers run before those of its base."""

    @on(Input.Submitted)
    async def _wait_for_matches(self) -> None:
        """Or Enter would run a command that matched what was typed earlier."""
        searches = [worker.wait() for worker in self.workers if worker.node is self]
        await asyncio.gather(*searches, return_exceptions=True)

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _choose_once(self, event: Message) -> None:
        if not self.is_active:
            event.prevent_default().stop()

    def dismiss(self, result: None = None) -> AwaitComplete:
        """A second time would close the screen below."""
        return super().dismiss(result) if self.is_active else AwaitComplete()

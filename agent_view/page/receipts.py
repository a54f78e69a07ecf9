"""Each action is carried out at most once, and a browser that lost the answer can ask how it went."""

import asyncio
from collections.abc import Callable

from msgspec import Struct

from agent_view.blocking import call
from agent_view.page.nodes import Node
from sessions.errors import AgentViewError, OutdatedError

_REMEMBERED = 1000
_SECONDS_TO_ANSWER = 1  # a browser has six connections, and a merge may take minutes


class Receipt(Struct, frozen=True):
    text: str = ""
    refused: bool = False
    outdated: bool = False  # it was refused because the question or the files have changed
    offer: Node | None = None  # what the user may want next, such as to undo it
    go: str | None = None  # the address to show


class Receipts:
    """By the key that the browser gave each action. The methods return None while it is under way."""

    def __init__(self) -> None:
        self._outcomes: dict[str, asyncio.Task[Receipt]] = {}

    async def once(self, key: str, act: Callable[[], Receipt]) -> Receipt | None:
        if key not in self._outcomes:
            self._outcomes[key] = asyncio.create_task(_carry_out(act))
        outcome = self._outcomes[key]
        if len(self._outcomes) > _REMEMBERED:
            del self._outcomes[next(iter(self._outcomes))]
        await asyncio.wait([outcome], timeout=_SECONDS_TO_ANSWER)
        return outcome.result() if outcome.done() else None

    async def settle(self, key: str) -> Receipt | None:
        """An action that has not arrived by now is never carried out, even if it is still on its way."""
        return await self.once(key, lambda: Receipt("That never arrived, so nothing was done. Try again.", True))


async def _carry_out(act: Callable[[], Receipt]) -> Receipt:
    try:
        return await call(act)
    except (AgentViewError, OSError) as error:
        return Receipt(str(error), refused=True, outdated=isinstance(error, OutdatedError))

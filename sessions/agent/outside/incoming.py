"""Our side of the protocol: the methods that an outside agent calls."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import acp
from acp import schema

from sessions.text import well_formed
from sessions.tools.opening import replace_file
from sessions.tools.paths import explained, writable
from sessions.tools.round_context import RoundContext
from sessions.tools.tool import ToolError

PermissionAnswer = Literal["allow", "reject", "cancelled"]


@dataclass(frozen=True)
class PermissionRequest:
    call: schema.ToolCallUpdate
    verdict: asyncio.Future[PermissionAnswer]


class Incoming:
    def __init__(self, job: RoundContext, may_write: Callable[[str], bool]) -> None:
        self._job, self._may_write = job, may_write
        self.queue: asyncio.Queue[object] = asyncio.Queue()

    async def session_update(self, update: object, **_: Any) -> None:
        self.queue.put_nowait(update)

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        request = PermissionRequest(tool_call, asyncio.Future())
        self.queue.put_nowait(request)
        verdict, offered = await request.verdict, {option.kind: option.option_id for option in reversed(options)}
        # "Always" is ours to remember: the agent would write it into its own settings.
        allow = offered.get("allow_once") or offered.get("allow_always")
        option = {"allow": allow, "reject": offered.get("reject_once"), "cancelled": None}[verdict]
        outcome = schema.AllowedOutcome(option_id=option) if option else schema.DeniedOutcome()
        return schema.RequestPermissionResponse(outcome=outcome)

    async def write_text_file(self, path: str, content: str, **_: Any) -> None:
        """We do not offer this, but opencode calls it all the same."""
        try:
            if not self._may_write(path):
                raise ToolError(f"{path} can be written only with the user's permission. Ask for it first.")
            with explained(self._job, path):
                await asyncio.to_thread(replace_file, writable(self._job, path), well_formed(content).encode())
        except ToolError as error:
            raise acp.RequestError.invalid_params({"details": str(error)}) from error

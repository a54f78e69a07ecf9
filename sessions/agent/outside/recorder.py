"""Writes what an outside agent says and does into the task's log, as the built-in agent's steps would appear."""

import asyncio
from typing import Literal

from acp import schema

from sessions.agent.outside.calls import OutsideCall
from sessions.events import Delta, Reply, ToolCall, ToolResult
from sessions.masking import Mask
from sessions.text import head_and_tail, one_line, well_formed
from sessions.tools.round_context import RoundContext

_MAX_RESULT = 16_000  # characters; the whole of a longer one is saved beside the log


class Recorder:
    """Records one turn. ACP marks no end of a message, so one ends when the agent does something else."""

    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self._pieces: dict[str, list[str]] = {"text": [], "reasoning": []}
        self._calls: dict[str, OutsideCall] = {}  # by the agent's id
        self._logged: set[str] = set()
        self._open: set[str] = set()
        self._message_ids: dict[str, str | None] = {}
        self.said: list[str] = []

    @property
    def busy(self) -> bool:
        return bool(self._open)

    def hear(self, kind: Literal["text", "reasoning"], chunk: schema.ContentChunk) -> None:
        if isinstance(chunk.content, schema.TextContentBlock):
            if self._pieces[kind] and chunk.message_id != self._message_ids[kind]:
                self.end_message()
            self._message_ids[kind] = chunk.message_id
            self._pieces[kind].append(well_formed(chunk.content.text))
            self._job.emit(Delta(kind=kind, text=self._pieces[kind][-1]))

    def end_message(self, *calls: ToolCall) -> None:
        text, reasoning = (self._job.mask.hide("".join(self._pieces[kind])) for kind in ("text", "reasoning"))
        self._pieces = {"text": [], "reasoning": []}
        if text or reasoning or calls:
            self._job.record(Reply(text=text, reasoning=reasoning, calls=calls))
        if text.strip():
            self.said.append(text.strip())

    async def track(self, update: schema.ToolCall | schema.ToolCallUpdate) -> OutsideCall:
        call = self._absorb(update)
        if call.status != "pending" or call.raw_input:  # some agents announce a call before they know its arguments
            self._begin(call)
        if call.over and call.id in self._open:
            self._job.record(await asyncio.to_thread(self._result, call, self._job.mask), activity=None)
            self._open.remove(call.id)
            if call.may_change_files:
                self._job.checkpoint(one_line(call.label, 60))
        return call

    def asked_about(self, update: schema.ToolCallUpdate) -> OutsideCall:
        call = self._absorb(update)
        call.content = list(call.edits)  # the rest of it was for the asking, and is no output
        self._begin(call)
        return call

    def refuse(self, call: OutsideCall, why: str) -> None:
        if call.id in self._open:
            self._job.record(ToolResult(call_id=call.id, text=why, ok=False))
            self._open.remove(call.id)

    def close(self) -> None:
        self.end_message()
        self._job.record(*map(_interrupted, self._open))

    def _absorb(self, update: schema.ToolCall | schema.ToolCallUpdate) -> OutsideCall:
        call = self._calls.setdefault(update.tool_call_id, OutsideCall(self._job.worktree))
        call.absorb(update)
        return call

    def _begin(self, call: OutsideCall) -> None:
        if call.id not in self._logged:
            self._logged.add(call.id)
            self._open.add(call.id)
            self.end_message(call.as_logged())
            self._job.record(steps=self._job.task.steps + 1, activity=one_line(call.label, 80))

    def _result(self, call: OutsideCall, mask: Mask) -> ToolResult:
        text, ok, name = mask.hide(call.output), call.status == "completed", None
        if len(text) > _MAX_RESULT:
            name = f"{call.id}.txt"
            self._job.outputs.mkdir(parents=True, exist_ok=True)
            (self._job.outputs / name).write_text(text, encoding="utf-8")
        text = head_and_tail(text, _MAX_RESULT)
        diff = mask.hide(call.diff or "") if ok else ""
        return ToolResult(call_id=call.id, text=text, ok=ok, diff=diff or None, output=name)


def close_abandoned_calls(job: RoundContext, after: int) -> None:
    """Give a result to each call that a killed supervisor left without one."""
    events = job.store.events(job.task.id, after=after)
    answered = {event.call_id for event in events if isinstance(event, ToolResult)}
    calls = [call.id for event in events if isinstance(event, Reply) for call in event.calls]
    job.record(*(_interrupted(call_id) for call_id in calls if call_id not in answered))


def _interrupted(call_id: str) -> ToolResult:
    return ToolResult(call_id=call_id, text="Interrupted. Its effect is unknown.", ok=False)

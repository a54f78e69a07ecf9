"""Writes what an outside agent says and does into the task's log, as the built-in agent's steps would appear."""

import asyncio
import json
from typing import Any, Literal

from acp import schema

from sessions.agent.outside.calls import OutsideCall, new_call_id
from sessions.events import Delta, Reply, ToolCall, ToolResult, ToolStarted
from sessions.masking import Mask
from sessions.text import head_and_tail, one_line, well_formed
from sessions.tools.round_context import RoundContext

_MAX_RESULT = 16_000  # characters; the whole of a longer one is saved beside the log
_MODE_ECHO = "[MODE_UPDATE] "  # Gemini's


class Recorder:
    """Records one turn. ACP marks no end of a message, so one ends when the agent does something else."""

    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self._pieces: dict[str, list[str]] = {"text": [], "reasoning": []}
        self._calls: dict[str, OutsideCall] = {}  # by the agent's id
        self._logged: set[str] = set()
        self._open: set[str] = set()
        self._message_ids: dict[str, str | None] = {}
        self._background: list[str] = []  # of our shell
        self.said: list[str] = []
        self.closing: list[str] = []  # what it has said since its last call
        self.acted = False  # the model has answered at least once

    @property
    def busy(self) -> bool:
        return bool(self._open)

    @property
    def left_running(self) -> list[str]:
        commands = (call for call in self._calls.values() if call.command)
        return [*self._background, *(call.label for call in commands if call.in_background or call.id in self._open)]

    def hear(self, kind: Literal["text", "reasoning"], chunk: schema.ContentChunk) -> None:
        if isinstance(chunk.content, schema.TextContentBlock) and not chunk.content.text.startswith(_MODE_ECHO):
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
            self.acted = True
        if text.strip():
            self.said.append(text.strip())
            self.closing.append(text.strip())
        if calls:
            self.closing = []

    async def track(self, update: schema.ToolCall | schema.ToolCallUpdate) -> OutsideCall:
        call = self._absorb(update)
        if call.is_known:
            self._begin(call)
        if call.over and call.id in self._open:
            self._job.record(await asyncio.to_thread(self._result, call, self._job.mask), activity=None)
            self._open.remove(call.id)
            if call.may_change_files:
                self._job.checkpoint(one_line(call.summary, 60))
        return call

    def asked_about(self, update: schema.ToolCallUpdate) -> OutsideCall:
        call = self._absorb(update)
        call.asked = True
        self._begin(call)
        return call

    def begin_ours(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        """A call of our own tools is logged as our server got it, and the agent's account of it is left out."""
        text = self._job.mask.hide(well_formed(json.dumps(arguments, ensure_ascii=False)))
        call = ToolCall(new_call_id(), well_formed(name), json.loads(text))
        self._background += [str(call.arguments.get("command"))] if call.arguments.get("background") else []
        self.end_message(call)
        self._job.record(steps=self._job.task.steps + 1)
        return call

    def refuse(self, call: OutsideCall, why: str) -> None:
        if call.id in self._open:
            self._job.record(ToolResult(call_id=call.id, text=why, ok=False))
            self._open.remove(call.id)

    def close(self) -> None:
        self.end_message()
        self._job.record(*map(interrupted, self._open))

    def _absorb(self, update: schema.ToolCall | schema.ToolCallUpdate) -> OutsideCall:
        call = self._calls.setdefault(update.tool_call_id, OutsideCall(self._job.worktree))
        call.absorb(update)
        return call

    def _begin(self, call: OutsideCall) -> None:
        if call.id not in self._logged and not call.our_tool:
            self._logged.add(call.id)
            self._open.add(call.id)
            self.end_message(call.as_logged())
            self._job.record(steps=self._job.task.steps + 1, activity=one_line(call.summary, 80))

    def _result(self, call: OutsideCall, mask: Mask) -> ToolResult:
        output, status = call.outcome
        text, ok, name = mask.hide(output), call.status == "completed" and not (status or call.was_aborted), None
        if len(text) > _MAX_RESULT:
            name = f"{call.id}.txt"
            self._job.outputs.mkdir(parents=True, exist_ok=True)
            (self._job.outputs / name).write_text(text, encoding="utf-8")
        text = head_and_tail(text, _MAX_RESULT)
        diff = mask.hide(call.diff or "") if ok else ""
        return ToolResult(call_id=call.id, text=text, ok=ok, diff=diff or None, output=name, exit_status=status)


def abandoned_calls(job: RoundContext, after: int) -> list[tuple[ToolCall, bool]]:
    """Those that a stop or a killed supervisor left without a result, and whether each had started."""
    events = [event for event in job.store.events(job.task.id, after=after) if not event.explorer]
    answered = {event.call_id for event in events if isinstance(event, ToolResult)}
    started = {event.call_id for event in events if isinstance(event, ToolStarted)}
    calls = [call for event in events if isinstance(event, Reply) for call in event.calls]
    return [(call, call.id in started) for call in calls if call.id not in answered]


def interrupted(call_id: str) -> ToolResult:
    return ToolResult(call_id=call_id, text="Interrupted. Its effect is unknown.", ok=False)

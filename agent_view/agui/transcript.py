"""A task's log and live updates, retold as AG-UI messages, state and events."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jsonpatch
import msgspec
from ag_ui import core as ui

from sessions.events import CheckRan, Delta, LetterSent, Notice, Reply, TaskChanged, ToolResult, Update, UserMessage
from sessions.task import Task

_STATE = ("id", "title", "state", "branch", "goal", "plan", "verified", "diff", "conflicts", "usage")
_TEAM_STATE = ("team", "waits_for_parts", "letters")

Events = Iterator[ui.BaseEvent]


def own_prefix(task_id: str) -> str:
    """Starts the id of each message that came from the log, and not from the client."""
    return f"agent-view:{task_id}:"


class ThreadTranscript:
    """A message has the same id in every run, which is how a client fits a snapshot to what it already has."""

    def __init__(self, task_id: str, clients_own: Mapping[str, str]) -> None:
        """`clients_own` has the text of the user messages that the client wrote, by id."""
        self._prefix = own_prefix(task_id)
        self._unplaced = dict(clients_own)
        self._messages: list[ui.Message] = []
        self._replies = 0
        self._streamed: dict[str, str] = {}  # the reasoning and the text of the reply under way, as sent so far
        self._state: dict[str, Any] | None = None

    def recall(self, history: Iterable[Update]) -> None:
        """Take in what happened before this run. It reaches the client through `snapshot`."""
        for update in history:
            list(self.tell(update))

    def snapshot(self) -> ui.MessagesSnapshotEvent:
        unplaced = [ui.UserMessage(id=message_id, content=text) for message_id, text in self._unplaced.items()]
        return ui.MessagesSnapshotEvent(messages=[*self._messages, *unplaced])

    def tell(self, update: Update) -> Events:
        match update:
            case Delta(kind="text" | "reasoning"):
                yield from self._piece(update.kind, update.text)
            case Delta(kind="reset"):
                yield from self.withdraw()
            case UserMessage(letter=letter) if letter:
                yield ui.CustomEvent(name="letter", value=msgspec.to_builtins(letter))
            case UserMessage(source="user", explorer=None):
                yield from self._user_message(update)
            case Reply(explorer=None):
                yield from self._reply(update)
            case ToolResult(explorer=None):
                yield self._result(update)
            case CheckRan() | Notice() | LetterSent():
                value = msgspec.to_builtins(update)
                yield ui.CustomEvent(name=value.pop("type"), value=value)
            case TaskChanged():
                yield from self._state_change(update.task)

    def withdraw(self) -> Events:
        """Take back the pieces of a reply that will never be finished."""
        if self._streamed:
            yield from self._end_pieces()
            yield self.snapshot()

    def _user_message(self, message: UserMessage) -> Events:
        known = next((key for key, text in self._unplaced.items() if text.strip() == message.text.strip()), None)
        message_id = known or f"{self._prefix}user-{message.seq}"
        self._messages.append(ui.UserMessage(id=message_id, content=message.text))
        if known:
            del self._unplaced[known]
        else:
            yield ui.TextMessageStartEvent(message_id=message_id, role="user")
            yield ui.TextMessageContentEvent(message_id=message_id, delta=message.text)
            yield ui.TextMessageEndEvent(message_id=message_id)

    def _reply(self, reply: Reply) -> Events:
        whole = {"reasoning": reply.reasoning, "text": reply.text}
        # A run that began in the middle of the reply has missed its first pieces.
        missed_start = any(not whole[kind].startswith(sent) for kind, sent in self._streamed.items())
        if not missed_start:
            for kind, text in whole.items():
                yield from self._piece(kind, text.removeprefix(self._streamed.get(kind, "")))
        yield from self._end_pieces()

        reply_id, calls = self._reply_id("text"), []
        for call in reply.calls:
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            calls.append(ui.ToolCall(id=call.id, function=ui.FunctionCall(name=call.name, arguments=arguments)))
            yield ui.ToolCallStartEvent(tool_call_id=call.id, tool_call_name=call.name, parent_message_id=reply_id)
            yield ui.ToolCallArgsEvent(tool_call_id=call.id, delta=arguments)
            yield ui.ToolCallEndEvent(tool_call_id=call.id)

        if reply.reasoning:
            self._messages.append(ui.ReasoningMessage(id=self._reply_id("reasoning"), content=reply.reasoning))
        if reply.text or calls:
            self._messages.append(ui.AssistantMessage(id=reply_id, content=reply.text, tool_calls=calls or None))
        self._replies += 1
        if missed_start:
            yield self.snapshot()

    def _piece(self, kind: str, text: str) -> Events:
        if not text:
            return
        message_id, first = self._reply_id(kind), kind not in self._streamed
        self._streamed[kind] = self._streamed.get(kind, "") + text
        if kind == "text":
            if first:
                yield ui.TextMessageStartEvent(message_id=message_id, role="assistant")
            yield ui.TextMessageContentEvent(message_id=message_id, delta=text)
        else:
            if first:
                yield ui.ReasoningStartEvent(message_id=message_id)
                yield ui.ReasoningMessageStartEvent(message_id=message_id)
            yield ui.ReasoningMessageContentEvent(message_id=message_id, delta=text)

    def _end_pieces(self) -> Events:
        if self._streamed.pop("reasoning", None):
            yield ui.ReasoningMessageEndEvent(message_id=self._reply_id("reasoning"))
            yield ui.ReasoningEndEvent(message_id=self._reply_id("reasoning"))
        if self._streamed.pop("text", None):
            yield ui.TextMessageEndEvent(message_id=self._reply_id("text"))

    def _reply_id(self, kind: str) -> str:
        return f"{self._prefix}{kind}-{self._replies + 1}"

    def _result(self, result: ToolResult) -> ui.BaseEvent:
        message_id, error = f"{self._prefix}result-{result.seq}", None if result.ok else "The call failed."
        message = ui.ToolMessage(id=message_id, tool_call_id=result.call_id, content=result.text, error=error)
        self._messages.append(message)
        return ui.ToolCallResultEvent(message_id=message_id, tool_call_id=result.call_id, content=result.text)

    def _state_change(self, task: Task) -> Events:
        before = self._state
        names = _STATE + _TEAM_STATE if task.lead or task.parent else _STATE
        self._state = json.loads(msgspec.json.encode({name: getattr(task, name) for name in names}))
        if before is None:
            yield ui.StateSnapshotEvent(snapshot=self._state)
        elif patch := jsonpatch.make_patch(before, self._state).patch:
            yield ui.StateDeltaEvent.model_validate({"delta": patch})

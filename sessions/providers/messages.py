"""Anthropic's Messages API."""

from typing import Any

from sessions.events import Message, Reply, ToolResult, UserMessage
from sessions.providers.catalog import Model
from sessions.providers.native import native_parts, wire_ids
from sessions.providers.prices import Tokens
from sessions.providers.quirks import claude_version
from sessions.providers.reply_builder import CallBuilder, Json, ReplyBuilder, StreamError, token_count
from sessions.providers.request import ModelRequest, Picture

PATH = "/v1/messages"

_MAX_OUTPUT = 32_000  # the API requires a limit, and every current model allows this one
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


def body(model: Model, request: ModelRequest) -> Json:
    turns: list[Json] = []
    ids = wire_ids(request.messages, model)
    for message in request.messages:
        role = "assistant" if isinstance(message, Reply) else "user"
        blocks = _blocks(message, model, request.pictures(message), ids)
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    system = _text(request.system)
    if request.purpose in ("step", "summary", "review"):
        _mark_for_caching(system, turns, last=request.purpose != "summary")
    # Anthropic would otherwise hold an argument back until it is whole, and writing a long file would look like a hang.
    eager = {"eager_input_streaming": True} if model.provider.official else {}
    return {
        "max_tokens": min(_MAX_OUTPUT, model.window // 4),
        "tools": [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters, **eager}
            for tool in request.tools
        ],
        "system": system,
        "messages": turns,
    }


def shown_thinking(model: Model) -> Json:
    """From 4.7 on, Claude withholds its thinking unless asked. From 5 on, it thinks unless told not to."""
    version = claude_version(model.id)
    thinking = model.parameters.get("thinking", {"type": "adaptive"} if version >= (5, 0) else None)
    if version >= (4, 7) and isinstance(thinking, dict) and thinking.get("type") in ("adaptive", "enabled"):
        return {"thinking": {"display": "summarized"} | thinking}
    return {}


def _mark_for_caching(system: list[Json], turns: list[Json], *, last: bool) -> None:
    """Mark the prefix that tasks share, the end of the previous request, and the end of this one.

    The server looks only twenty blocks back from a mark, so without the second, a step with many calls would miss
    the cache. Nothing follows a request for a summary, so its end is not worth the price of writing.
    """
    asked = [turn["content"] for turn in turns if turn["role"] == "user"]
    for blocks in filter(None, [system, *asked[-2 : None if last else -1]]):
        blocks[-1] = blocks[-1] | _CACHE_MARK


def _blocks(message: Message, model: Model, pictures: list[Picture], ids: dict[str, str]) -> list[Json]:
    images = [_image(picture) for picture in pictures]
    match message:
        case UserMessage():
            return [*images, *_text(message.text)] or _text("(no text)")
        case ToolResult() if images:  # a result that is marked as an error may hold only text
            said = _text(message.text if message.ok else f"The call failed. {message.text}")
            return [{"type": "tool_result", "tool_use_id": ids[message.call_id], "content": [*said, *images]}]
        case ToolResult():
            text = message.text or "(no output)"
            result = {"type": "tool_result", "tool_use_id": ids[message.call_id], "content": text}
            return [result if message.ok else result | {"is_error": True}]
    calls: dict[str, Json] = {
        call.id: {"type": "tool_use", "id": ids[call.id], "name": call.name, "input": call.arguments}
        for call in message.calls
    }
    return native_parts(message, model, calls) or [*_text(message.text), *calls.values()]


def _image(picture: Picture) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64}}


def _text(text: str) -> list[Json]:
    """The API refuses a blank block."""
    return [{"type": "text", "text": text}] if text.strip() else []


class MessagesBuilder(ReplyBuilder):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Json] = {}
        self._calls: dict[int, CallBuilder] = {}
        self._counts: Json = {}
        self._thinking = False

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "content_block_stop":
                self._thinking = False
            case "ping" if self._thinking:  # all that comes of thinking that is withheld
                self.heartbeats += 1
            case "message_delta":
                self._count(event.get("usage"))
                reason = event["delta"].get("stop_reason")
                if reason == "refusal":
                    raise StreamError({"code": "content_filter"})
                self.cut_off |= reason in ("max_tokens", "model_context_window_exceeded")
            case "message_stop":
                for index, call in self._calls.items():
                    if not any(call.arguments):  # some servers send the arguments whole, with the block's start
                        self.add_arguments(call, self._blocks[index].get("input"))
                self.complete = self.closed = True

    def native(self) -> Json:
        if not any(_is_thinking(block) for block in self._blocks.values()):
            return {}
        parts: list[Json | str] = []
        for index, block in self._blocks.items():
            if index in self._calls:
                parts.append(self._calls[index].id)
            else:
                parts += [block] if _is_thinking(block) else _text(block.get("text") or "")
        while parts and _is_thinking(parts[-1]):
            parts.pop()  # a turn may not end with thinking
        return {"parts": parts} if parts else {}

    def _start(self, index: int, block: Json) -> None:
        self._blocks[index], self._thinking = block, _is_thinking(block)
        if block["type"] == "tool_use":
            self._calls[index] = self.new_call(block.get("name"), block.get("id"))
        self.say("text", block.get("text"))
        self.say("reasoning", block.get("thinking"))

    def _extend(self, index: int, delta: Json) -> None:
        block = self._blocks[index]
        match delta["type"]:
            case "input_json_delta":
                self.add_arguments(self._calls[index], delta["partial_json"])
            case "text_delta":
                self.say("text", delta["text"])
                self.grow(block, "text", delta["text"])
            case "thinking_delta":
                self.say("reasoning", delta["thinking"])
                self.grow(block, "thinking", delta["thinking"])
            case "signature_delta":
                block["signature"] = self.counted(delta["signature"])

    def _count(self, usage: Json | None) -> None:
        """Counts are running totals. Here `input_tokens` leaves out what the cache read or wrote."""
        self.note_cost(usage)
        self._counts |= {name: number for name, number in (usage or {}).items() if number}
        read = token_count(self._counts, "cache_read_input_tokens")
        written = token_count(self._counts, "cache_creation_input_tokens")
        total = token_count(self._counts, "input_tokens") + read + written
        self.tokens = Tokens(total, read, written, token_count(self._counts, "output_tokens"))


def _is_thinking(part: Any) -> bool:
    return isinstance(part, dict) and part["type"] in ("thinking", "redacted_thinking")

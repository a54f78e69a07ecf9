"""OpenAI's Responses API, used without state on the server: each request carries the whole conversation."""

import hashlib

from sessions.events import Message, Reply, ToolResult, UserMessage
from sessions.providers.catalog import Model
from sessions.providers.native import native_parts, wire_ids
from sessions.providers.prices import Tokens
from sessions.providers.quirks import is_openai
from sessions.providers.reply_builder import Json, ReplyBuilder, StreamError, arguments_text, token_count
from sessions.providers.request import ModelRequest, Picture

PATH = "/responses"


def body(model: Model, request: ModelRequest) -> Json:
    ids = wire_ids(request.messages, model)
    return {
        "store": False,
        "prompt_cache_key": _cache_key(request) if is_openai(model.base_url) else "",
        "instructions": request.system,
        # Strict schemas would make the model fill in every optional argument.
        "tools": [{"type": "function", **vars(tool), "strict": False} for tool in request.tools],
        "input": [
            item for message in request.messages for item in _items(message, model, request.pictures(message), ids)
        ],
    }


def _cache_key(request: ModelRequest) -> str:
    """One for each conversation. OpenAI routes by it, and tasks that shared a route would crowd each other out."""
    return hashlib.sha256(request.messages[0].text.encode(errors="replace")).hexdigest()[:32]


def _items(message: Message, model: Model, pictures: list[Picture], ids: dict[str, str]) -> list[Json]:
    match message:
        case UserMessage():
            return [{"role": "user", "content": _content(message.text, pictures)}]
        case ToolResult():
            output = _content(message.text, pictures)
            return [{"type": "function_call_output", "call_id": ids[message.call_id], "output": output}]
    return _reply_items(message, model, ids)


def _content(text: str, pictures: list[Picture]) -> str | list[Json]:
    if not pictures:
        return text
    said = [{"type": "input_text", "text": text}] if text.strip() else []
    return [*said, *({"type": "input_image", "image_url": picture.url, "detail": "auto"} for picture in pictures)]


def _reply_items(reply: Reply, model: Model, ids: dict[str, str]) -> list[Json]:
    calls = {
        call.id: {
            "type": "function_call",
            "call_id": ids[call.id],
            "name": call.name,
            "arguments": arguments_text(call),
        }
        for call in reply.calls
    }
    said = [_assistant(reply.text)] if reply.text.strip() else []
    return native_parts(reply, model, calls) or [*said, *calls.values()]


def _assistant(text: str) -> Json:
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


class ResponsesBuilder(ReplyBuilder):
    """Deltas are for those who watch. The reply is made from whole items, which need no index to be told apart."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Json] = []
        self._parts: list[Json | str] = []

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self.say("text", event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.say("reasoning", event["delta"])
            case "response.reasoning_summary_part.added" if self.said["reasoning"]:
                self.say("reasoning", "\n\n")
            case "response.function_call_arguments.delta":
                self.counted(event["delta"])
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._finish(event["response"])
            case "response.failed":
                self._count(event["response"].get("usage"))
                raise StreamError(event["response"])

    def native(self) -> Json:
        kept = [part for part in self._parts if isinstance(part, dict)]
        if not any(part["type"] == "reasoning" or "phase" in part for part in kept):
            return {}
        parts = list(self._parts)
        while parts and isinstance(parts[-1], dict) and parts[-1]["type"] == "reasoning":
            parts.pop()  # reasoning is refused without the item that it led to
        return {"parts": parts} if parts else {}

    def _count(self, usage: Json | None) -> None:
        self.note_cost(usage)
        details = (usage or {}).get("input_tokens_details")
        self.tokens = Tokens(
            token_count(usage, "input_tokens"),
            token_count(details, "cached_tokens"),
            token_count(details, "cache_write_tokens"),
            token_count(usage, "output_tokens"),
        )

    def _finish(self, response: Json) -> None:
        self._count(response.get("usage"))
        reason = (response.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter":
            raise StreamError({"code": reason})
        self.cut_off = response.get("status") == "incomplete"
        streamed, self.said["text"] = self.said["text"], []
        for item in response.get("output") or self._items:
            self._take(item)
        self.said["text"] = self.said["text"] or streamed
        self.complete = self.closed = True

    def _take(self, item: Json) -> None:
        match item["type"]:
            case "function_call":
                call = self.new_call(item.get("name"), item.get("call_id"))
                self.add_arguments(call, item.get("arguments"))
                self._parts.append(call.id)
                self.cut_off |= item.get("status") == "incomplete"
            case "message":
                text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
                if text.strip():
                    self.said["text"].append(f"\n\n{text}" if self.said["text"] else text)
                    self._parts.append(_assistant(text) | ({"phase": item["phase"]} if item.get("phase") else {}))
            # With nothing stored on the server, an item that is only an id would be refused.
            case "reasoning" if item.get("encrypted_content") or item.get("content"):
                self._parts.append({name: value for name, value in item.items() if name != "status"})

"""The Chat Completions API, which most servers speak, each with an accent."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sessions.events import Reply, ToolResult, UserMessage
from sessions.providers.catalog import Model
from sessions.providers.prices import Tokens
from sessions.providers.reply_builder import CallBuilder, Json, ReplyBuilder, StreamError, arguments_text, token_count
from sessions.providers.request import ModelRequest, Picture

PATH = "/chat/completions"


def body(model: Model, request: ModelRequest) -> Json:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += _messages(model, request)
    tools = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    return {"stream_options": {"include_usage": True}, **_caching(model), "tools": tools, "messages": messages}


def _caching(model: Model) -> Json:
    """Claude caches only when asked to. OpenRouter takes the request here, and places the mark itself."""
    wanted = model.base_url.startswith("https://openrouter.ai/") and "anthropic/" in model.id
    return {"cache_control": {"type": "ephemeral"}} if wanted else {}


def _messages(model: Model, request: ModelRequest) -> Iterator[Json]:
    """A tool's message takes no image, and nothing may come between results, so their images follow the last."""
    for _, run in groupby(request.messages, type):
        shown: list[Picture] = []
        for message in run:
            match message:
                case UserMessage():
                    yield _user(message.text, request.pictures(message))
                case ToolResult():
                    yield {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
                    shown += request.pictures(message)
                case Reply() if message.calls or message.text.strip():
                    yield _assistant(message, model)
        if shown:
            yield _user(f"The images from those tool results: {', '.join(picture.name for picture in shown)}", shown)


def _user(text: str, pictures: list[Picture]) -> Json:
    if not pictures:
        return {"role": "user", "content": text}
    said = [{"type": "text", "text": text}] if text.strip() else []
    shown = [{"type": "image_url", "image_url": {"url": picture.url}} for picture in pictures]
    return {"role": "user", "content": [*said, *shown]}


def _assistant(reply: Reply, model: Model) -> Json:
    native = reply.native if reply.native and reply.origin == model.origin else _stand_in(reply, model)
    message = {"role": "assistant", "content": reply.text or None, **native.get("message", {})}
    if reasoning_field := native.get("reasoning_field"):
        message[reasoning_field] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_text(call)},
                **native.get("calls", {}).get(call.id, {}),
            }
            for call in reply.calls
        ]
    return message


def _stand_in(reply: Reply, model: Model) -> Json:
    """Two providers refuse a reply that lacks their own reasoning, as one from another model does."""
    if model.base_url.startswith("https://api.deepseek.com"):
        return {"message": {"reasoning_content": " "}}
    if model.base_url.startswith("https://generativelanguage.googleapis.com") and reply.calls:
        unsigned = {"google": {"thought_signature": "skip_thought_signature_validator"}}
        return {"calls": {reply.calls[0].id: {"extra_content": unsigned}}}
    return {}


class ChatBuilder(ReplyBuilder):
    def __init__(self) -> None:
        super().__init__()
        self._native: Json = {}
        self._open: dict[int | None, tuple[str | None, CallBuilder]] = {}  # by index: the server's id, and the call

    def read(self, event: Json) -> None:
        if usage := event.get("usage"):
            details, prompt = usage.get("prompt_tokens_details"), token_count(usage, "prompt_tokens")
            self.tokens = Tokens(
                prompt,
                token_count(details, "cached_tokens") or token_count(usage, "prompt_cache_hit_tokens"),
                token_count(details, "cache_write_tokens"),
                # Some servers count thinking, which is billed as output, in the total alone.
                max(token_count(usage, "completion_tokens"), token_count(usage, "total_tokens") - prompt),
            )
        for choice in (event.get("choices") or [])[:1]:
            self._read_delta(choice.get("delta") or {})
            reason = choice.get("finish_reason")
            if reason in ("error", "content_filter", "insufficient_system_resource"):
                raise StreamError(choice.get("error") or {"code": reason})
            if reason:
                self.complete, self.cut_off = True, reason == "length"

    def on_done(self) -> None:
        self.complete = self.closed = True

    def native(self) -> Json:
        return self._native

    def _read_delta(self, delta: Json) -> None:
        for name in ("reasoning_content", "reasoning"):
            if delta.get(name) is not None:
                self._native.setdefault("reasoning_field", name)
                if self._native["reasoning_field"] == name:  # some servers send each piece under both names
                    self.say("reasoning", delta[name])
        self.say("text", delta.get("content") or delta.get("refusal"))
        for detail in delta.get("reasoning_details") or []:
            _add_detail(self._native.setdefault("message", {}).setdefault("reasoning_details", []), detail)
        if extra := delta.get("extra_content"):
            self._native.setdefault("message", {})["extra_content"] = extra
        for piece in delta.get("tool_calls") or []:
            self._read_call(piece)

    def _read_call(self, piece: Json) -> None:
        """Servers omit or repeat the index, the id and the name, so no one of them says where a piece belongs."""
        index, server_id, function = piece.get("index"), piece.get("id"), piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        known_id, call = self._open.get(index, (None, None))
        if call is None and index is None and not name and self.calls:
            call = self.calls[-1]
        new_id = bool(server_id and known_id and server_id != known_id)
        if call is None or (name and call.name and (new_id or _starts_another(call, name, arguments, index))):
            known_id, call = None, self.new_call(name)
        elif name != call.name:
            call.name += self.counted(name)
        self._open[index] = known_id or server_id, call
        self.add_arguments(call, arguments)
        if extra := piece.get("extra_content"):
            self._native.setdefault("calls", {})[call.id] = {"extra_content": extra}


def _starts_another(call: CallBuilder, name: str, arguments: object, index: int | None) -> bool:
    """Whether a piece with a name begins a call. It could also repeat the name, or go on with it."""
    if name != call.name:
        return index is None or any(call.arguments)
    return bool(arguments) and "".join(call.arguments[-3:]).rstrip().endswith("}") and not call.finished().problem


def _add_detail(details: list[Json], detail: dict[str, Any]) -> None:
    """OpenRouter streams each block of reasoning in pieces, and wants it back whole."""
    last = details[-1] if details else {}
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
    if key and (last.get("type"), last.get("index")) == (detail["type"], detail.get("index")):
        text = (last.get(key) or "") + (detail.get(key) or "")
        last.update({name: value for name, value in detail.items() if value}, **{key: text})
    else:
        details.append(detail)

"""The Chat Completions API, which most servers speak, each with an accent."""

from collections.abc import Iterator
from itertools import groupby

from sessions.events import Reply, ToolResult, UserMessage
from sessions.providers.catalog import Model
from sessions.providers.native import own_reasoning, server_ids, wire_ids
from sessions.providers.quirks import is_mistral, is_openrouter, needs_turn_after_results
from sessions.providers.reply_builder import (
    Json,
    arguments_text,
    id_text,
)
from sessions.providers.request import ModelRequest, Picture

PATH = "/chat/completions"


def body(model: Model, request: ModelRequest) -> Json:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    strict_order = needs_turn_after_results(model.base_url, model.id)
    for message in _messages(model, request):
        if strict_order and message["role"] == "user" and messages and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": "I have the results."})
        messages.append(message)
    tools = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    # Mistral refuses the option, and counts without being asked.
    counting = {} if is_mistral(model.base_url) else {"stream_options": {"include_usage": True}}
    return {**counting, **_caching(model), "tools": tools, "messages": messages}


def _caching(model: Model) -> Json:
    """Claude caches only when asked to. OpenRouter takes the request here, and places the mark itself."""
    wanted = is_openrouter(model.base_url) and "anthropic/" in model.id
    return {"cache_control": {"type": "ephemeral"}} if wanted else {}


def _messages(model: Model, request: ModelRequest) -> Iterator[Json]:
    """A tool's message takes no image, and nothing may come between results, so their images follow the last."""
    ids = wire_ids(request.messages, model)
    for _, run in groupby(request.messages, type):
        shown: list[Picture] = []
        for message in run:
            match message:
                case UserMessage():
                    yield _user(message.text, request.pictures(message))
                case ToolResult():
                    yield {"role": "tool", "tool_call_id": ids[message.call_id], "content": message.text}
                    shown += request.pictures(message)
                case Reply() if message.calls or message.text.strip():
                    yield _assistant(message, model, ids)
        if shown:
            yield _user(f"The images from those tool results: {', '.join(picture.name for picture in shown)}", shown)


def _user(text: str, pictures: list[Picture]) -> Json:
    if not pictures:
        return {"role": "user", "content": text}
    said = [{"type": "text", "text": text}] if text.strip() else []
    shown = [{"type": "image_url", "image_url": {"url": picture.url}} for picture in pictures]
    return {"role": "user", "content": [*said, *shown]}


def _assistant(reply: Reply, model: Model, ids: dict[str, str]) -> Json:
    native = own_reasoning(reply, model) or _stand_in(reply, model)
    message = {"role": "assistant", "content": reply.text or None, **native.get("message", {})}
    if reasoning_field := native.get("reasoning_field"):
        message[reasoning_field] = reply.reasoning
    if chunk := native.get("thinking_chunk"):
        said = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
        message["content"] = [chunk | {"thinking": [{"type": "text", "text": reply.reasoning}]}, *said]
    if details := message.get("reasoning_details"):  # a signature names its call, whose id may have had to change
        sent = {given: ids.get(ours, given) for ours, given in reversed(server_ids(reply, model).items())}
        message["reasoning_details"] = [
            detail | {"id": sent[detail["id"]]} if id_text(detail.get("id")) in sent else detail for detail in details
        ]
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": ids[call.id],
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

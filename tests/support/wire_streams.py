"""A scripted turn as the events that each API would stream for it."""

import json
import re
import uuid
from functools import partial

from tests.support.wire_rules import binding, is_current_claude, signature

OUTPUT_TOKENS = 10


def events_for(api, turn, input_tokens, body=None):
    write = {"chat": _chat, "responses": _responses, "messages": partial(_messages, body or {"model": ""})}[api]
    ids = turn.call_ids or [f"call_{uuid.uuid4().hex}" for _ in turn.calls]
    calls = [
        (call_id, name, text if isinstance(text, str) else json.dumps(text))
        for call_id, (name, text) in zip(ids, turn.calls, strict=True)
    ]
    return list(write(turn, calls, input_tokens))


def _words(text):
    return re.findall(r"\s*\S+\s*|\s+", text)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def chunk(delta=None, finish=None):
    """One event of Chat Completions."""
    return {"choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}]}


def _chat(turn, calls, input_tokens):
    yield from (chunk({"reasoning_content": word}) for word in _words(turn.reasoning))
    yield from (chunk({"content": word}) for word in _words(turn.text))
    for index, (call_id, name, arguments) in enumerate(calls):
        head, tail = _halves(arguments)
        opening = {"index": index, "id": call_id, "function": {"name": name, "arguments": head}}
        yield chunk({"tool_calls": [opening]})
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": tail}}]})
    details = {"cached_tokens": turn.cached}
    usage = {"prompt_tokens": input_tokens, "completion_tokens": OUTPUT_TOKENS, "prompt_tokens_details": details}
    yield chunk(finish="length" if turn.cut_off else "tool_calls" if calls else "stop") | {"usage": usage | turn.usage}
    yield "[DONE]"


def _responses(turn, calls, input_tokens):
    items = []  # each with the type of its deltas, and their texts
    if turn.reasoning:
        item_id, summary = f"rs_{uuid.uuid4().hex}", [{"type": "summary_text", "text": turn.reasoning}]
        item = {"type": "reasoning", "id": item_id, "summary": summary, "encrypted_content": signature(item_id)}
        items.append((item, "reasoning_summary_text", _words(turn.reasoning)))
    if turn.text:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn.text}]}
        items.append((item, "output_text", _words(turn.text)))
    for call_id, name, arguments in calls:
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
        items.append((item, "function_call_arguments", _halves(arguments)))

    yield {"type": "response.created", "response": {"status": "in_progress", "error": None}}
    for index, (item, kind, pieces) in enumerate(items):
        yield {"type": "response.output_item.added", "output_index": index, "item": {"type": item["type"]}}
        yield from ({"type": f"response.{kind}.delta", "output_index": index, "delta": piece} for piece in pieces)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    status = "incomplete" if turn.cut_off else "completed"
    details = {"cached_tokens": turn.cached}
    response = {
        "id": "resp_scripted",
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if turn.cut_off else None,
        "output": [item for item, _, _ in items],
        "usage": {
            "input_tokens": input_tokens,
            "input_tokens_details": details,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": input_tokens + OUTPUT_TOKENS,
            **turn.usage,
        },
    }
    yield {"type": f"response.{status}", "response": response}


def _messages(body, turn, calls, input_tokens):
    blocks = []  # each with its deltas
    if turn.reasoning:
        withheld = is_current_claude(body) and body.get("thinking", {}).get("display") != "summarized"
        thinking = "" if withheld else turn.reasoning
        deltas = [{"type": "thinking_delta", "thinking": word} for word in _words(thinking)]
        deltas.append({"type": "signature_delta", "signature": signature(thinking) + binding(body)})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if turn.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": w} for w in _words(turn.text)]))
    for call_id, name, arguments in calls:
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        blocks.append((block, [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]))

    usage = {"input_tokens": input_tokens - turn.cached, "cache_read_input_tokens": turn.cached, "output_tokens": 1}
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "max_tokens" if turn.cut_off else "tool_use" if calls else "end_turn"
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": reason},
        "usage": {"output_tokens": OUTPUT_TOKENS, **turn.usage},
    }
    yield {"type": "message_stop"}

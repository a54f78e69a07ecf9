"""What each provider refuses in a request. Every rule raises `Refused` with the reason."""

import base64
import hashlib
import json
import re

_MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "image/gif": b"GIF8", "image/webp": b"RIFF"}


class Refused(Exception):
    pass


def check(api, body, issued=()):
    """Raise unless the provider behind `api` would take this body. `issued` has the call ids that it gave out."""
    try:
        require(isinstance(body["model"], str) and body["stream"] is True, "a model and streaming are required")
        {"chat": _check_chat, "responses": _check_responses, "messages": _check_messages}[api](body, _Calls(issued))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise Refused(f"malformed request: {error!r}") from error


def require(condition, reason):
    if not condition:
        raise Refused(reason)


def _only(item, names):
    require(set(item) <= set(names.split()), f"unknown fields {set(item) - set(names.split())} in {item}")


def _check_tools(body, definitions, schema):
    require(body.get("tools") != [], "tools may not be empty")
    names = [tool["name"] for tool in definitions]
    require(len(set(names)) == len(names), "tool names must be unique")
    for tool in definitions:
        _check_name(tool["name"])
        require(tool[schema]["type"] == "object", "a tool's schema must be an object")


def _check_name(name):
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"bad tool name {name!r}")


def _check_content(content, text_type, image_type):
    """Text, or a list of text and images."""
    if isinstance(content, str):
        return
    require(content, "content may not be an empty list")
    for part in content:
        if part["type"] == text_type:
            require(part["text"].strip(), "text may not be blank")
        else:
            require(part["type"] == image_type, f"a part of type {part['type']} is not allowed here")
            _check_image(part)


def _check_image(part):
    if part["type"] == "image":
        require(part["source"]["type"] == "base64", "an image's source needs its type")
        media_type, data = part["source"]["media_type"], part["source"]["data"]
    else:
        url = part["image_url"]["url"] if part["type"] == "image_url" else part["image_url"]
        media_type, data = re.fullmatch(r"data:([\w/]+);base64,(.+)", url).groups()
    require(base64.b64decode(data, validate=True).startswith(_MAGIC[media_type]), f"that is no {media_type}")


class _Calls:
    """Each call is answered once, before anything else is said."""

    def __init__(self, issued):
        self.issued, self.known, self.open = issued, set(), set()

    def made(self, call_id, name, arguments):
        require(call_id in self.issued or re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call_id), f"bad call id {call_id!r}")
        require(call_id not in self.known, f"repeated call id {call_id}")
        require(isinstance(arguments, dict), "a call's arguments must be an object")
        _check_name(name)
        self.known.add(call_id)
        self.open.add(call_id)

    def answered(self, call_id):
        require(call_id in self.open, f"the result {call_id} answers no open call")
        self.open.remove(call_id)

    def settled(self):
        require(not self.open, f"calls without results: {self.open}")


def _check_chat(body, calls):
    _check_tools(body, [tool["function"] for tool in body.get("tools", [])], "parameters")
    _check_chat_model(body)
    messages = body["messages"][body["messages"][0]["role"] == "system" :]
    require(messages[0]["role"] == "user", "the conversation must begin with the user")
    for message in messages:
        if message["role"] == "tool":
            _only(message, "role tool_call_id content")
            require(isinstance(message["content"], str), "a tool's message may hold only text")
            calls.answered(message["tool_call_id"])
            continue
        calls.settled()
        if message["role"] == "user":
            _only(message, "role content")
            _check_content(message["content"], "text", "image_url")
            continue
        require(message["role"] == "assistant", "unknown role")
        _only(message, "role content tool_calls reasoning_content reasoning reasoning_details extra_content")
        require(message.get("tool_calls") != [], "tool_calls may not be empty")
        require(message["content"] or message.get("tool_calls"), "an assistant message needs content or calls")
        signed = {detail["id"] for detail in message.get("reasoning_details", []) if "id" in detail}
        require(signed <= {call["id"] for call in message.get("tool_calls", [])}, "a call lacks its thought_signature")
        for call in message.get("tool_calls", []):
            require(call["type"] == "function", "a call needs its type")
            calls.made(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
    calls.settled()


def _check_chat_model(body):
    model, messages = body["model"], body["messages"]
    if re.match(r"gpt-(5\.[4-9]|6)", model):
        advice = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        require("tools" not in body, f"Function tools are not supported for {model} in /v1/chat/completions. {advice}")
    if "kimi" in model:
        ids = [call["id"] for message in messages for call in message.get("tool_calls", [])]
        require(all(re.fullmatch(r"functions\.\w+:\d+", call_id) for call_id in ids), "a call id is not in Kimi's form")
    if "stral" in model:
        roles = " ".join(message["role"] for message in messages)
        require("tool user" not in roles, "Unexpected role 'user' after role 'tool'")


def _check_responses(body, calls):
    _check_tools(body, body.get("tools", []), "parameters")
    items = body["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        match item.get("type", "message"):
            case "function_call":
                _only(item, "type call_id name arguments")
                calls.made(item["call_id"], item["name"], json.loads(item["arguments"]))
            case "function_call_output":
                _check_content(item["output"], "input_text", "input_image")
                calls.answered(item["call_id"])
            case "reasoning":
                _only(item, "type id summary content encrypted_content")
                require(body["store"] or item.get("encrypted_content"), "that item was not stored")
                require(item["encrypted_content"] == signature(item["id"]), "the encrypted content is not ours")
                led_on = following.get("type") in ("function_call", "reasoning") or following.get("role") == "assistant"
                require(led_on, "reasoning was provided without its required following item")
            case "message" if item["role"] == "assistant":
                require(all(part["type"] == "output_text" for part in item["content"]), "expected output_text")
            case "message":
                require(item["role"] == "user", "unknown role")
                _check_content(item["content"], "input_text", "input_image")
                calls.settled()
            case other:
                raise Refused(f"unknown item {other}")
    calls.settled()


def _check_messages(body, calls):
    _check_tools(body, body.get("tools", []), "input_schema")
    require(body["max_tokens"] > 0, "max_tokens is required")
    _check_thinking(body)
    turns = body["messages"]
    roles = [turn["role"] for turn in turns]
    require(roles == (["user", "assistant"] * len(turns))[: len(turns)], "roles must alternate, from the user")
    require(roles[-1] == "user", "the conversation must end with the user")
    blocks = [*body.get("system", []), *(block for turn in turns for block in turn["content"])]
    require(sum("cache_control" in block for block in blocks) <= 4, "at most four cache marks")
    require(all(block["text"].strip() for block in blocks if block["type"] == "text"), "text may not be blank")
    for turn in turns:
        require(turn["content"], "a turn may not be empty")
        require(turn["content"][-1]["type"] != "thinking", "a turn may not end with thinking")
        for block in turn["content"]:
            _check_block(turn["role"], block, calls)
        if turn["role"] == "user":
            calls.settled()


def _check_thinking(body):
    if thinking := body.get("thinking"):
        require(thinking["type"] != "adaptive" or "-4-5" not in body["model"], "this model has no adaptive thinking")
        require(thinking["type"] in ("adaptive", "enabled") or "display" not in thinking, "display is not permitted")
    for number, turn in enumerate(body["messages"]):
        for block in (block for block in turn["content"] if block["type"] == "thinking"):
            bound = block["signature"] == signature(block["thinking"]) + binding(body, number)
            require(bound, "Invalid `signature` in `thinking` block. The block is bound to a different conversation.")


def is_current_claude(body):
    return bool(re.search(r"claude-[a-z]+-5-\d", body["model"]))


def binding(body, turns=None):
    """A current Claude ties its thinking to all that came before it. Cache marks may move."""
    if not is_current_claude(body):
        return ""
    before = json.dumps([body.get("system"), body.get("tools"), body["messages"][:turns]])
    return hashlib.sha256(before.replace(', "cache_control": {"type": "ephemeral"}', "").encode()).hexdigest()


def _check_block(role, block, calls):
    match role, block["type"]:
        case "user", "tool_result":
            require(block["content"] or not block.get("is_error"), "an error needs content")
            _check_content(block["content"], "text", None if block.get("is_error") else "image")
            calls.answered(block["tool_use_id"])
        case "user", "image":
            _check_image(block)
            calls.settled()
        case "user", "text":
            calls.settled()  # results come first
        case "assistant", "tool_use":
            calls.made(block["id"], block["name"], block["input"])
        case "assistant", "thinking":
            _only(block, "type thinking signature")
        case _:
            require((role, block["type"]) == ("assistant", "text"), f"unexpected block {block}")


def signature(text):
    return f"signed-{sum(text.encode())}-{len(text)}"

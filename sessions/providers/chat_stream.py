"""Reads a reply of Chat Completions, which each server streams in its own way."""

from sessions.providers.prices import Tokens
from sessions.providers.reply_builder import CallBuilder, Json, ReplyBuilder, StreamError, id_text, token_count


class ChatBuilder(ReplyBuilder):
    def __init__(self) -> None:
        super().__init__()
        self._native: Json = {}
        self._open: dict[int | None, CallBuilder] = {}  # by index

    def read(self, event: Json) -> None:
        if usage := event.get("usage"):
            self.note_cost(usage)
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
                self.complete, self.cut_off = True, reason in ("length", "model_length")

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
        content = delta.get("content") or delta.get("refusal")
        for part in content if isinstance(content, list) else [{"type": "text", "text": content}]:
            self._read_part(part)
        for detail in delta.get("reasoning_details") or []:
            self._add_detail(detail)
        if extra := delta.get("extra_content"):
            self._native.setdefault("message", {})["extra_content"] = extra
        for piece in delta.get("tool_calls") or []:
            self._read_call(piece)

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams each block of reasoning in pieces, and wants it back whole."""
        details = self._native.setdefault("message", {}).setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and (last.get("type"), last.get("index")) == (detail["type"], detail.get("index")):
            self.grow(last, key, detail.get(key) or "")
            last.update({name: value for name, value in detail.items() if value})
        else:
            details.append(detail)

    def _read_part(self, part: Json) -> None:
        """Mistral sends content as a list of parts, with thinking among them."""
        if part["type"] == "text":
            self.say("text", part["text"])
        elif part["type"] == "thinking":
            for piece in part["thinking"]:
                self.say("reasoning", piece.get("text"))
            signed = {"signature": self.counted(part["signature"])} if part.get("signature") else {}
            self._native.setdefault("thinking_chunk", {"type": "thinking"}).update(signed)

    def _read_call(self, piece: Json) -> None:
        """Servers omit or repeat the index, the id and the name, so no one of them says where a piece belongs."""
        index, server_id, function = piece.get("index"), id_text(piece.get("id")), piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        call = self._open.get(index)
        if call is None and index is None and not name and self.calls:
            call = self.calls[-1]
        new_id = bool(server_id and call and call.server_id not in ("", server_id))
        if call is None or (name and call.name and (new_id or _starts_another(call, name, arguments, index))):
            call = self.new_call(name)
        elif name != call.name:
            call.name += self.counted(name)
        self._open[index], call.server_id = call, call.server_id or server_id
        self.add_arguments(call, arguments)
        if extra := piece.get("extra_content"):
            self._native.setdefault("calls", {})[call.id] = {"extra_content": extra}


def _starts_another(call: CallBuilder, name: str, arguments: object, index: int | None) -> bool:
    """Whether a piece with a name begins a call. It could also repeat the name, or go on with it."""
    if name != call.name:
        return index is None or any(call.arguments)
    return bool(arguments) and "".join(call.arguments[-3:]).rstrip().endswith("}") and not call.finished().problem

"""The scripted model as real agents reach it: Gemini's API too, and none of the rules for our own requests."""

import json

from tests.support.model_server import ModelHandler, ModelServer
from tests.support.scripts import Seen, Turn
from tests.support.wire_streams import OUTPUT_TOKENS


class AgentsModel(ModelServer):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.origin = self.url.removesuffix("/v1")

    def turn_for(self, seen):
        is_step = "format" not in seen.body.get("text", {}) if seen.api == "responses" else seen.body.get("tools")
        if not is_step:  # but for a title, say
            return Turn("Work")
        # An agent also sends commit subjects, which may name an earlier script.
        named = [each for each in self.scripts.values() if each.tag in seen.text]
        is_part = "You are the part named" in seen.text  # its script is older than its lead's, which it is told of
        return named[0 if is_part else -1].next_turn(seen)


class _Handler(ModelHandler):
    def _send(self, event):
        item = event.get("item", {}) if isinstance(event, dict) else {}
        if "." in item.get("name", ""):  # Codex keeps each server's tools in a namespace
            item["namespace"], item["name"] = item["name"].split(".")
        if item.get("name") == "exec":  # and its models reach its own tools through JavaScript
            item |= {"type": "custom_tool_call", **json.loads(item.pop("arguments"))}
        super()._send(event)

    def do_POST(self):
        self.path = self.path.partition("?")[0]
        if not self.path.endswith(":streamGenerateContent"):
            return super().do_POST()
        seen = Seen(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), {}, [], "gemini")
        seen.body["model"] = self.path.rpartition("/")[2].partition(":")[0]
        turn = self.server.turn_for(seen)
        if turn.error:
            return self._answer(turn.status, {"error": {"code": turn.status, "message": turn.error}})
        parts = [{"text": turn.text}] if turn.text else []
        parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in turn.calls]
        usage = {"promptTokenCount": seen.tokens, "candidatesTokenCount": OUTPUT_TOKENS}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        self._begin(200, {"Content-Type": "text/event-stream"})
        return self._stream(turn, [{"candidates": [candidate], "usageMetadata": usage}])

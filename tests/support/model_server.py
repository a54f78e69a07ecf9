"""A scripted model behind real HTTP on loopback. It speaks all three APIs, and refuses what their providers refuse."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.scripts import Script, Seen, Turn, use
from tests.support.wire_rules import Refused, check, require
from tests.support.wire_streams import events_for

_APIS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}
_OVERFLOW = {
    "chat": "This model's maximum context length is {window} tokens.",
    "responses": "Your input exceeds the context window of this model.",
    "messages": "prompt is too long: {tokens} tokens > {window} maximum",
}
_BLIND = {
    "chat": Turn(status=500, error="image input is not supported - hint: you may need to provide the mmproj"),
    "responses": Turn(status=404, error="No endpoints found that support image input"),
    "messages": Turn(status=400, error="this model does not support image input"),
}


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), ModelHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.scripts = {}
        # Answers to the requests that are not steps, by purpose. Each may be a function of the request.
        self.side = {"summary": Turn("Earlier work, in short."), "name": Turn(""), "trial": use("ready", word="yes")}
        self.models = ["scripted"]
        self.window = 10**9  # tokens, at four bytes each
        self.blind = False  # it refuses a request that has an image
        self.issued = set()  # the call ids that scripts chose
        self.rejected = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *turns):
        script = Script(f"case-{len(self.scripts) + 1:05}", turns)
        self.scripts[script.tag] = script
        return script

    def turn_for(self, seen):
        try:
            check(seen.api, seen.body, self.issued)
            require(seen.api != "messages" or "anthropic-version" in seen.headers, "anthropic-version is required")
        except Refused as error:
            self.rejected.append(str(error))
            return Turn(status=400, error=str(error))
        if self.blind and seen.images:
            return _BLIND[seen.api]
        if seen.tokens > self.window:
            return Turn(status=400, error=_OVERFLOW[seen.api].format(window=self.window, tokens=seen.tokens))
        if turn := self.side.get(seen.headers.get("x-agent-view-purpose")):
            return turn(seen) if callable(turn) else turn
        tag = re.search(r"case-\d{5}", seen.text)
        if not tag or tag[0] not in self.scripts:
            return Turn(status=400, error="The request names no script.")
        return self.scripts[tag[0]].next_turn(seen)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # stopped tasks hang up in the middle of a reply


class ModelHandler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path.partition("?")[0] != "/v1/models":
            return self._answer(404, {"error": {"message": "Not found"}})
        return self._answer(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not (api := _APIS.get(self.path)):
            return self._answer(404, {"error": {"message": "Not found"}})
        seen = Seen(body, {name.lower(): value for name, value in self.headers.items()}, _results(api, body), api)
        turn = self.server.turn_for(seen)
        if turn.status != 200 or turn.error:
            report = {"error": {"message": turn.error}} if isinstance(turn.error, str) else turn.error
            return self._answer(turn.status, report, turn.headers)
        self.server.issued.update(turn.call_ids)
        self._begin(200, {"Content-Type": "text/event-stream", **turn.headers})
        if isinstance(turn.events, bytes):
            return self.wfile.write(turn.events)
        return self._stream(turn, turn.events or events_for(api, turn, turn.input_tokens or seen.tokens, body))

    def _stream(self, turn, events):
        if turn.fault:
            events = [] if turn.fault == "mute" else events[: len(events) // 2 if len(events) > 2 else 0]
        for event in events:
            self._send(event)
            if turn.pause:
                time.sleep(turn.pause)
        if turn.fault == "garble":
            self._send('{"choices": [{"del')
        if turn.fault == "error":
            self._send({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        while turn.fault in ("stall", "mute") and not self.server.closing.wait(0.05):
            self.wfile.write(b": keep-alive\n\n")

    def _send(self, event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def _answer(self, status, report, headers=None):
        self._begin(status, {"Content-Type": "application/json", **(headers or {})})
        self.wfile.write(json.dumps(report).encode())

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


def _results(api, body):
    if api == "responses":
        return [_text(item["output"]) for item in body["input"] if item.get("type") == "function_call_output"]
    if api == "messages":
        blocks = (block for turn in body["messages"] if isinstance(turn["content"], list) for block in turn["content"])
        return [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

"""A scripted model behind real HTTP on loopback."""

import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.scripts import Script, Seen, Turn


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.scripts = {}
        # Answers to the requests that are not steps, by purpose. Each may be a function of the request.
        self.side = {"summary": Turn("Earlier work, in short."), "name": Turn("")}
        self.window = 10**9  # tokens, at four bytes each
        self.rejected = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *turns):
        script = Script(f"case-{len(self.scripts) + 1:05}", turns)
        self.scripts[script.tag] = script
        return script

    def turn_for(self, seen):
        if len(seen.text) // 4 > self.window:
            return Turn(status=400, error=f"This model's maximum context length is {self.window} tokens.")
        if turn := self.side.get(seen.headers["x-agent-view-purpose"]):
            return turn(seen) if callable(turn) else turn
        return self.scripts[re.search(r"case-\d{5}", seen.text)[0]].next_turn(seen)

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # stopped tasks hang up in the middle of a reply


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        seen = Seen(body, {name.lower(): value for name, value in self.headers.items()}, results)
        turn = self.server.turn_for(seen)
        self.send_response(turn.status)
        self.send_header("Content-Type", "text/event-stream" if turn.status == 200 else "application/json")
        self.end_headers()
        if turn.status != 200:
            self.wfile.write(json.dumps({"error": {"message": turn.error}}).encode())
            return
        deltas = [{"reasoning_content": word} for word in re.findall(r"\S+\s*", turn.reasoning)]
        deltas += [{"content": word} for word in re.findall(r"\S+\s*", turn.text)]
        for index, (name, arguments) in enumerate(turn.calls):
            function = {"name": name, "arguments": json.dumps(arguments)}
            deltas.append({"tool_calls": [{"index": index, "id": uuid.uuid4().hex, "function": function}]})
        usage = {"prompt_tokens": len(seen.text) // 4, "completion_tokens": 10}
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        for chunk in [*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage}]:
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            time.sleep(turn.pause)
        self.wfile.write(b"data: [DONE]\n\n")

"""The scripted model, served as streamed Chat Completions on loopback."""

import contextlib
import json
import re
import threading
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agent_view.demo.model import next_turn
from agent_view.demo.script import Turn

_SECONDS_A_WORD, _SLOW_SECONDS_A_WORD = 0.012, 0.09
_BYTES_A_TOKEN = 4


@contextlib.contextmanager
def serving(pace: float) -> Iterator[str]:
    """Yields the base URL. Every pause is multiplied by `pace`."""
    with DemoServer(pace) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


class DemoServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, pace: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pace = pace


class _Handler(BaseHTTPRequestHandler):
    server: DemoServer
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass  # the dashboard has the terminal

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a task that is stopped hangs up in the middle of a reply
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"] or 0)
        if not (body := self.rfile.read(length)) or len(body) < length:
            return  # the task was stopped in the middle of its request
        turn = next_turn(json.loads(body), self.headers["X-Agent-View-Purpose"])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for delta in _deltas(turn):
            self._send({"choices": [{"index": 0, "delta": delta}]})
            time.sleep(self.server.pace * (_SLOW_SECONDS_A_WORD if turn.slow else _SECONDS_A_WORD))
        read, written = len(body) // _BYTES_A_TOKEN, len(repr(turn)) // _BYTES_A_TOKEN
        usage = {"prompt_tokens": read, "completion_tokens": written}
        self._send({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def _send(self, chunk: dict[str, Any]) -> None:
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())


def _deltas(turn: Turn) -> Iterator[dict[str, Any]]:
    for kind, text in (("reasoning_content", turn.reasoning), ("content", turn.text)):
        yield from ({kind: word} for word in re.findall(r"\S+\s*", text))
    for index, call in enumerate(turn.calls):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        yield {"tool_calls": [{"index": index, "id": uuid.uuid4().hex, "function": function}]}

"""Each reader with its limit, and inputs for it: an ordinary one and awkward ones, each made to a given size."""

import asyncio
import contextlib
import io
import json
import math
import tempfile
import threading
import zipfile
from collections.abc import Callable
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NamedTuple

import msgspec

from goals import GoalError
from goals.backlog import read_backlog
from goals.markdown import read_goal
from goals.recognition import marks_of
from sessions.config import Config, parse_config
from sessions.decoding import decode
from sessions.errors import AgentViewError
from sessions.events import UserMessage
from sessions.providers.catalog import resolve_model
from sessions.providers.payload import RequestPayload
from sessions.providers.request import ModelRequest
from sessions.providers.transport import Transport
from sessions.rpc.messages import Request
from sessions.supervisor.commands.travel import parcel
from sessions.supervisor.core.handlers import read_call
from sessions.supervisor.github.issue_goal import goal_for
from sessions.supervisor.github.issues import FiledIssue
from sessions.supervisor.search.matching import Findable, entry_for
from sessions.tools.guidance import globs, imports
from sessions.tools.guidance.front_matter import FrontMatter
from sessions.tools.guidance.sources import PassedOverError
from sessions.tools.mcp.declared import read_declared
from sessions.tools.mcp.variables import usable
from tests.support.scripts import Turn
from tests.support.travel import members_of
from tests.support.wire_streams import events_for

REFUSALS = (AgentViewError, GoalError, PassedOverError)
_EXPORT = Path(__file__).parents[1] / "tests/formats/exports-v1/ckdt.agent-view.zip"
_PROSE = "Round each refund to the cent, and keep the receipt. "


class Reader(NamedTuple):
    limit: int
    read: Callable
    shapes: dict[str, Callable]


def run_of(piece, before="", after="x"):
    """`%d` in the piece numbers its repeats."""

    def make(size):
        times = (size - len(f"{before}{after}".encode())) // len(piece.replace("%d", "00000").encode())
        numbered = (piece.replace("%d", str(number)) for number in range(times))
        return before + ("".join(numbered) if "%d" in piece else piece * times) + after

    return make


def _stairs(size):
    return "".join(f"{'  ' * depth}- [ ] a\n" for depth in range(math.isqrt(size) - 4))


def _longer_and_longer(size):
    return "@a " + " ".join("`" * length for length in range(1, math.isqrt(2 * size) - 3))


_MARKDOWN = {
    "ordinary": run_of(f"## Part %d\n\n- [ ] Add it\n\n{f'{_PROSE}@a `b`{chr(10)}' * 35}\n"),
    "one long line": run_of("a ", "- [ ] @a "),
    "deep nesting": _stairs,
    "blank lines": run_of("  \n", "- [ ] @a\n"),
    "brackets": run_of("[", "- @a "),
    "backticks": _longer_and_longer,
    "spaces": run_of(" ", "- @a"),
    "open comments": run_of("<!--", "- @a "),
    "accents": run_of("\u0301\u0316", "- @a"),
}


def _backlog(text):
    return [(marks_of(entry, ""), entry.no_work or entry.goal("")) for entry in read_backlog(text)]


def _front_matter(text):
    front = FrontMatter.of(f"---\npaths: {text}\n---\n")
    return front.summary, globs.matches(globs.split(front.fields["paths"]), "a/b.py")


def _config(text):
    return parse_config.__wrapped__(text, Path("config.toml"))


def _servers(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".mcp.json").write_text(text)
        return usable(read_declared(Path(folder)), Path(folder), Config(), {})


def _request(line):
    with contextlib.suppress(RecursionError):  # as the supervisor does, with a refusal
        return read_call(msgspec.json.decode(line, type=Request))


def _in_items(piece, after='""'):
    opening = '{"method": "dispatch", "folder": "/", "params": {"prompt": "a", "options": {"items": ['
    return run_of(piece, opening, after + "]}}}")


def _export(archive):
    with tempfile.TemporaryDirectory() as folder:
        return parcel.unpack(io.BytesIO(archive), "it", Path(folder, "out"))


def _log(text_size):
    def make(size):
        text = "a" * min(text_size, size)
        events = [UserMessage(seq=seq + 1, at=1, text=text) for seq in range(size // (len(text) + 60) or 1)]
        members = members_of(_EXPORT) | {"ckdt/log.jsonl": msgspec.json.Encoder().encode_lines(events)}
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
            for name, data in members.items():
                zipped.writestr(name, data)
        return archive.getvalue()

    return make


class _Replaying(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        with contextlib.suppress(ConnectionError):
            self.wfile.write(self.server.answer)


@cache
def _provider():
    server = HTTPServer(("127.0.0.1", 0), _Replaying)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server, Transport(), asyncio.Runner()


def _reply(api, stream):
    server, transport, runner = _provider()
    server.answer, url = stream, f"http://127.0.0.1:{server.server_port}/v1"
    model = resolve_model(Config(providers={"it": {"api": api, "base_url": url}}), {}, "it:model")
    payload = RequestPayload.of(model, ModelRequest("", [UserMessage(text="Go")]))

    async def read():  # with no result, since the runner would make a text of it
        await transport.stream(model, payload, lambda _: None)

    runner.run(read())


def _streams(api):
    def of(turn):
        events = (it if isinstance(it, str) else json.dumps(it) for it in events_for(api, turn, 1))
        return "".join(f"data: {event}\n\n" for event in events).encode()

    shapes = {
        "ordinary": lambda size: of(Turn(run_of("a" * 999 + " ")(size))),
        "one long line": lambda size: of(Turn("a" * size)),
        "many calls": lambda size: of(Turn("", [("a", {"a": "a" * 3990})] * (size // 4000))),
        "deep nesting": lambda size: of(Turn("", [("a", "[" * (size - 1))])),
    }
    return Reader(8_000_000, partial(_reply, api), shapes)


_A_SERVER = '{"mcpServers": {"a": {"command": "a", "args": ['
READERS = {
    "a Goal file": Reader(1_000_000, read_goal, _MARKDOWN),
    "a backlog": Reader(1_000_000, _backlog, _MARKDOWN),
    "a rule's imports": Reader(imports.MAX_SEARCHED, imports.parse, _MARKDOWN),
    "an issue": Reader(65_536, lambda body: goal_for(FiledIssue(1, "a", "", body=body), ""), _MARKDOWN),
    "front matter": Reader(
        49_990,
        _front_matter,
        {
            "ordinary": run_of('\n  - "src/%d/*.{ts,js}"', after=""),
            "aliases": lambda size: f"[&a {'a' * (size // 100)}{', *a' * (size // 5)}]",
            "brackets": run_of("["),
            "choices": run_of("{,}"),
        },
    ),
    "TOML settings": Reader(
        1_000_000,
        _config,
        {
            "ordinary": run_of(f'[models.m%d]\nid = "{_PROSE * 4}"\n', after=""),
            "one dotted key": run_of("a.", after="a = 1"),
            "deep nesting": run_of("[", "a = "),
            "one long name": run_of("aaaa", '"', '" = 1'),
        },
    ),
    "an MCP config": Reader(
        1_000_000,
        _servers,
        {
            "ordinary": run_of(f'"{_PROSE}${{A:-b}}", // why\n', _A_SERVER, "]}}}"),
            "open comments": run_of("/* "),
            "open strings": run_of('"\\'),
            "open variables": run_of("${A:-", f'{_A_SERVER}"', '"]}}}'),
            "deep nesting": run_of("[        "),
        },
    ),
    "an attached text": Reader(
        1_000_000,
        lambda data: decode(data).text,
        {
            "ordinary": lambda size: run_of(f"{_PROSE}é\r\n")(size).encode(),
            "Windows-1252": lambda size: run_of(f"{_PROSE}é\r\n")(size).encode("cp1252"),
        },
    ),
    "a prompt for `find`": Reader(
        1_000_000,
        lambda text: entry_for([Findable("prompt", text)]),
        {name: _MARKDOWN[name] for name in ("ordinary", "accents")},
    ),
    "a request to the supervisor": Reader(
        16_000_000,
        _request,
        {
            "ordinary": _in_items(f'"{_PROSE * 600}",'),
            "many items": _in_items(f'"{_PROSE}",'),
            "deep nesting": _in_items("["),
        },
    ),
    **{f"a stream of the {api} API": _streams(api) for api in ("chat", "responses", "messages")},
    "50 MB of an export's log": Reader(50_000_000, _export, {"ordinary": _log(2000), "one long line": _log(10**9)}),
}

"""An ACP agent that follows the script in the folder `$STAGE`, and notes there what it was sent.

A script is a list of turns, of which the last repeats. A turn is a list of steps: a method of `Turn` and its arguments.
A part of a team has the turns under its name, and its notes begin with that name.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from json_rpc import Peer, RemoteError

STAGE = Path(os.environ["STAGE"])
SCRIPT = json.loads((STAGE / "script.json").read_text())
BRANCH = subprocess.check_output(["git", "branch", "--show-current"], text=True) if SCRIPT["parts"] else ""
PART = next((name for name in SCRIPT["parts"] if BRANCH.startswith(f"agent/{name}-")), None)
TURNS = SCRIPT["parts"][PART] if PART else SCRIPT["turns"]
KINDS = ("allow_always", "allow_once", "reject_once")
MODELS = ("small", "large")
LONGEST_LINE = 1 << 26
CHOICES = {
    "modes": {"currentModeId": "auto", "availableModes": [{"id": mode, "name": mode} for mode in ("auto", "default")]},
    "configOptions": [
        {"id": "model", "name": "Model", "type": "select", "currentValue": "small"}
        | {"options": [{"value": model, "name": model} for model in MODELS]}
    ],
}


def notes(kind):
    return STAGE / (f"{PART}.{kind}.jsonl" if PART else f"{kind}.jsonl")


def note(kind, value):
    with notes(kind).open("a") as file:
        print(json.dumps(value), file=file)
    return len(notes(kind).read_text().splitlines())


def words(text):
    return {"type": "text", "text": text}


class Turn:
    def __init__(self, client, session, server=None):
        self.client, self.session, self.server = client, session, server
        self.cancelled = asyncio.Event()
        self.response = {"stopReason": "end_turn"}
        self.calls = 0

    def send(self, kind, **fields):
        self.client.notify("session/update", sessionId=self.session, update={"sessionUpdate": kind, **fields})

    async def say(self, text, message_id=None):
        for piece in (text[:3], text[3:]):
            self.send("agent_message_chunk", content=words(piece), messageId=message_id)

    async def think(self, text):
        self.send("agent_thought_chunk", content=words(text))

    async def plan(self, entries):
        self.send("plan", entries=[{"content": text, "status": it, "priority": "low"} for text, it in entries.items()])

    async def run(self, command, more=None):
        call = await self._allowed(kind="execute", rawInput={"command": ["/bin/bash", "-lc", command], **(more or {})})
        if call:
            process = await asyncio.create_subprocess_shell(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL)
            output, _ = await process.communicate()
            status = "failed" if process.returncode else "completed"
            self.send("tool_call_update", toolCallId=call, status=status, rawOutput=output.decode())

    async def edit(self, name, text):
        path = Path(name).absolute()
        before = path.read_text() if path.exists() else None
        change = {"type": "diff", "path": str(path), "oldText": before, "newText": text}
        if call := await self._allowed(kind="edit", content=[change]):
            path.write_text(text)
            self.send("tool_call_update", toolCallId=call, status="completed")

    async def update(self, update):
        self.client.notify("session/update", sessionId=self.session, update=update)

    async def request(self, call):
        asked = {"toolCall": call, "options": [{"optionId": kind, "name": kind, "kind": kind} for kind in KINDS]}
        answer = await self.client.ask("session/request_permission", sessionId=self.session, **asked)
        chosen = answer["outcome"].get("optionId", "cancelled")
        note("answers", chosen)
        return chosen

    async def tool(self, name, arguments, patience=None):
        """Call one of the client's tools, as any MCP client would."""
        async with mcp_client(self.server) as server:
            note("tools", [tool["name"] for tool in (await server.ask("tools/list"))["tools"]])
            with contextlib.suppress(TimeoutError):
                result = await asyncio.wait_for(server.ask("tools/call", name=name, arguments=arguments), patience)
                return note("results", [not result.get("isError"), result["content"][0]["text"]])
        note("results", None)
        return await self.cancelled.wait()

    async def write_through_client(self, name, text):
        path = str(Path(name).absolute())
        try:
            await self.client.ask("fs/write_text_file", sessionId=self.session, path=path, content=text)
        except RemoteError as error:
            note("errors", error.args[0]["data"])

    async def spend(self, dollars):
        self.send("usage_update", used=1, size=2, cost={"amount": dollars, "currency": "USD"})
        self.response["usage"] = {"totalTokens": 110, "inputTokens": 40, "cachedReadTokens": 60, "outputTokens": 10}

    async def wait_for_cancel(self):
        await self.cancelled.wait()

    async def wait_for(self, path):
        while not Path(path).exists():
            await asyncio.sleep(0.02)

    async def hang(self):
        await asyncio.Future()

    async def crash(self, last_words):
        print(last_words, file=sys.stderr, flush=True)
        os._exit(3)

    async def stop(self, reason):
        self.response["stopReason"] = reason

    async def _allowed(self, **details):
        self.calls += 1
        call = f"call-{self.calls}"
        self.send("tool_call", toolCallId=call, title="Working", status="pending")
        chosen = await self.request({"toolCallId": call, **details})
        return call if chosen.startswith("allow") else None


@contextlib.asynccontextmanager
async def mcp_client(server):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "limit": LONGEST_LINE}
    process = await asyncio.create_subprocess_exec(server["command"], *server["args"], **pipes)
    peer = Peer(process.stdout, process.stdin.write)
    await peer.ask(
        "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "s", "version": "1"}
    )
    peer.notify("notifications/initialized")
    yield peer
    process.stdin.close()
    await process.wait()


class Agent:
    """Has a method for each of the protocol's, less its `session/`."""

    async def serve(self):
        reader = asyncio.StreamReader(LONGEST_LINE)
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
        self.client = Peer(reader, self._write, lambda method, params: getattr(self, method.split("/")[-1])(**params))
        await self.client.reading

    def _write(self, line):
        sys.stdout.buffer.write(line)
        sys.stdout.flush()

    async def initialize(self, **_):
        note("starts", {"pid": os.getpid(), "env": dict(os.environ)})
        sees = not (STAGE / "blind").exists()
        can = {"loadSession": SCRIPT["sessions"] != "unsupported", "promptCapabilities": {"image": sees}}
        me = {"name": os.environ.get("GREETING", "scripted"), "version": "1"}
        return {"protocolVersion": 1, "agentCapabilities": can, "agentInfo": me}

    def _take_terms(self, mcpServers, _meta=None, **_):
        (self.server,) = mcpServers
        if claude_code := (_meta or {}).get("claudeCode"):
            note("budgets", claude_code["options"]["maxBudgetUsd"])

    async def new(self, **terms):
        self._take_terms(**terms)
        if (STAGE / "logged-out").exists():
            raise RemoteError({"code": -32000, "message": "Authentication required"})
        return {"sessionId": f"session-{note('sessions', 'new')}", **CHOICES}

    async def set_mode(self, modeId, **_):
        note("choices", modeId)
        return {}

    async def set_config_option(self, value, **_):
        if value not in MODELS:
            raise RemoteError({"code": -32602, "message": "Invalid params"})
        note("choices", value)
        return {"configOptions": []}

    async def load(self, sessionId, **terms):
        self._take_terms(**terms)
        if SCRIPT["sessions"] == "lost":
            raise RemoteError({"code": -32002, "message": "Resource not found"})
        note("sessions", "loaded")
        replay = Turn(self.client, sessionId)
        for line in notes("prompts").read_text().splitlines() if SCRIPT["sessions"] == "replayed" else ():
            replay.send("user_message_chunk", content=words(json.loads(line)))
        await replay.say("A replay")
        return CHOICES

    async def prompt(self, sessionId, prompt, **_):
        turn = self.turn = Turn(self.client, sessionId, self.server)
        number = note("prompts", prompt[0]["text"])
        note("images", [block["data"] for block in prompt[1:]])
        for step, *arguments in TURNS[min(number, len(TURNS)) - 1]:
            await getattr(turn, step)(*arguments)
            if turn.cancelled.is_set():
                return {"stopReason": "cancelled"}
        return turn.response

    async def cancel(self, **_):
        self.turn.cancelled.set()


asyncio.run(Agent().serve())

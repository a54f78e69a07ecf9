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

import acp
from acp import schema

STAGE = Path(os.environ["STAGE"])
SCRIPT = json.loads((STAGE / "script.json").read_text())
BRANCH = subprocess.check_output(["git", "branch", "--show-current"], text=True) if SCRIPT["parts"] else ""
PART = next((name for name in SCRIPT["parts"] if BRANCH.startswith(f"agent/{name}-")), None)
TURNS = SCRIPT["parts"][PART] if PART else SCRIPT["turns"]
KINDS = ("allow_always", "allow_once", "reject_once")
MODELS = ("small", "large")
CHOICES = {
    "modes": {"currentModeId": "auto", "availableModes": [{"id": mode, "name": mode} for mode in ("auto", "default")]},
    "config_options": [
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


class Turn:
    def __init__(self, client, session, server=None):
        self.client, self.session, self.server = client, session, server
        self.cancelled = asyncio.Event()
        self.response = schema.PromptResponse(stop_reason="end_turn")
        self.calls = 0

    async def send(self, update):
        await self.client.session_update(session_id=self.session, update=update)

    async def say(self, text, message_id=None):
        for piece in (text[:3], text[3:]):
            await self.send(
                schema.AgentMessageChunk(content=schema.TextContentBlock(text=piece), message_id=message_id)
            )

    async def think(self, text):
        await self.send(schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)))

    async def plan(self, entries):
        plan = [schema.PlanEntry(content=text, status=status, priority="low") for text, status in entries.items()]
        await self.send(schema.AgentPlanUpdate(entries=plan))

    async def run(self, command, more=None):
        call = await self._allowed(kind="execute", raw_input={"command": ["/bin/bash", "-lc", command], **(more or {})})
        if call:
            process = await asyncio.create_subprocess_shell(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL)
            output, _ = await process.communicate()
            status = "failed" if process.returncode else "completed"
            await self.send(schema.ToolCallProgress(tool_call_id=call, status=status, raw_output=output.decode()))

    async def edit(self, name, text):
        path = Path(name).absolute()
        before = path.read_text() if path.exists() else None
        change = schema.FileEditToolCallContent(path=str(path), old_text=before, new_text=text)
        if call := await self._allowed(kind="edit", content=[change]):
            path.write_text(text)
            await self.send(schema.ToolCallProgress(tool_call_id=call, status="completed"))

    async def update(self, update):
        await self.send(schema.SessionNotification.model_validate({"sessionId": "", "update": update}).update)

    async def request(self, call):
        options = [schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in KINDS]
        answer = await self.client.request_permission(session_id=self.session, tool_call=call, options=options)
        chosen = getattr(answer.outcome, "option_id", "cancelled")
        note("answers", chosen)
        return chosen

    async def tool(self, name, arguments, patience=None):
        """Call one of the client's tools, as any MCP client would."""
        import mcp

        async with mcp.Client(mcp.StdioServerParameters(command=self.server.command, args=self.server.args)) as server:
            note("tools", [tool.name for tool in (await server.list_tools()).tools])
            with contextlib.suppress(TimeoutError):
                result = await asyncio.wait_for(server.call_tool(name, arguments), patience)
                return note("results", [not result.is_error, result.content[0].text])
        note("results", None)
        return await self.cancelled.wait()

    async def write_through_client(self, name, text):
        try:
            await self.client.write_text_file(session_id=self.session, path=str(Path(name).absolute()), content=text)
        except acp.RequestError as error:
            note("errors", error.data)

    async def spend(self, dollars):
        cost = schema.Cost(amount=dollars, currency="USD")
        await self.send(schema.UsageUpdate(used=1, size=2, cost=cost))
        self.response.usage = schema.Usage(total_tokens=110, input_tokens=40, cached_read_tokens=60, output_tokens=10)

    async def wait_for_cancel(self):
        await self.cancelled.wait()

    async def wait_for(self, path):
        while not Path(path).exists():
            await asyncio.sleep(0.02)

    async def hang(self):
        await asyncio.Future()

    async def crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(3)

    async def stop(self, reason):
        self.response.stop_reason = reason

    async def _allowed(self, **details):
        self.calls += 1
        call = f"call-{self.calls}"
        await self.send(schema.ToolCallStart(tool_call_id=call, title="Working", status="pending"))
        chosen = await self.request(schema.ToolCallUpdate(tool_call_id=call, **details))
        return call if chosen.startswith("allow") else None


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, **_):
        note("starts", {"pid": os.getpid(), "env": dict(os.environ)})
        can = schema.AgentCapabilities(load_session=SCRIPT["sessions"] != "unsupported")
        can.prompt_capabilities = schema.PromptCapabilities(image=not (STAGE / "blind").exists())
        me = schema.Implementation(name=os.environ.get("GREETING", "scripted"), version="1")
        return schema.InitializeResponse(protocol_version=acp.PROTOCOL_VERSION, agent_capabilities=can, agent_info=me)

    def _take_terms(self, mcp_servers, claudeCode=None, **_):
        (self.server,) = mcp_servers
        if claudeCode:
            note("budgets", claudeCode["options"]["maxBudgetUsd"])

    async def new_session(self, **terms):
        self._take_terms(**terms)
        if (STAGE / "logged-out").exists():
            raise acp.RequestError.auth_required()
        return schema.NewSessionResponse(session_id=f"session-{note('sessions', 'new')}", **CHOICES)

    async def set_session_mode(self, mode_id, **_):
        note("choices", mode_id)

    async def set_config_option(self, value, **_):
        if value not in MODELS:
            raise acp.RequestError.invalid_params()
        note("choices", value)
        return schema.SetSessionConfigOptionResponse(config_options=[])

    async def load_session(self, session_id, **terms):
        self._take_terms(**terms)
        if SCRIPT["sessions"] == "lost":
            raise acp.RequestError.resource_not_found()
        note("sessions", "loaded")
        replay = Turn(self.client, session_id)
        for line in notes("prompts").read_text().splitlines() if SCRIPT["sessions"] == "replayed" else ():
            await replay.send(schema.UserMessageChunk(content=schema.TextContentBlock(text=json.loads(line))))
        await replay.say("A replay")
        return schema.LoadSessionResponse(**CHOICES)

    async def prompt(self, session_id, prompt, **_):
        turn = self.turn = Turn(self.client, session_id, self.server)
        number = note("prompts", prompt[0].text)
        note("images", [block.data for block in prompt[1:]])
        for step, *arguments in TURNS[min(number, len(TURNS)) - 1]:
            await getattr(turn, step)(*arguments)
            if turn.cancelled.is_set():
                return schema.PromptResponse(stop_reason="cancelled")
        return turn.response

    async def cancel(self, **_):
        self.turn.cancelled.set()


asyncio.run(acp.run_agent(Agent()))

"""JSON-RPC in lines, which ACP and MCP both use. Their libraries would add two seconds to each start of an agent."""

import asyncio
import itertools
import json


class RemoteError(Exception):
    """Its argument is the error object."""


class Peer:
    def __init__(self, reader, write, handle=None):
        self._write, self._handle = write, handle
        self._ids, self._waiting, self._answering = itertools.count(1), {}, set()
        self.reading = asyncio.create_task(self._read(reader))

    def notify(self, method, **params):
        self._send(method=method, params=params)

    async def ask(self, method, **params):
        answer = self._waiting[number := next(self._ids)] = asyncio.Future()
        self._send(id=number, method=method, params=params)
        try:
            message = await answer
        except asyncio.CancelledError:
            self.notify("notifications/cancelled", requestId=number)
            raise
        if "error" in message:
            raise RemoteError(message["error"])
        return message["result"]

    def _send(self, **message):
        self._write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _read(self, reader):
        async for line in reader:
            if "method" in (message := json.loads(line)):
                self._answering.add(asyncio.create_task(self._answer(message)))
            elif not (answer := self._waiting.pop(message["id"])).done():
                answer.set_result(message)

    async def _answer(self, message):
        try:
            outcome = {"result": await self._handle(message["method"], message.get("params", {}))}
        except RemoteError as error:
            outcome = {"error": error.args[0]}
        except Exception as error:
            outcome = {"error": {"code": -32603, "message": repr(error)}}
        if "id" in message:
            self._send(id=message["id"], **outcome)

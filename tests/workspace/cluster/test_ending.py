"""What is ended on a worker, and when."""

import asyncio
import contextlib

from sessions.workspace.cluster import shell
from sessions.workspace.cluster.messages import EndCommand


async def test_a_stop_while_the_files_are_on_their_way_holds_for_the_command(pair, monkeypatch):
    monkeypatch.setattr(shell, "_STOP_SECONDS", 600)
    await pair.prints("true")
    (wire,), called_off = pair.wires, asyncio.Event()
    send, post = wire.send, wire.post

    def noting(message):
        post(message)
        if isinstance(message, EndCommand):
            called_off.set()

    async def slowly(request, cargo):
        running.cancel()
        await called_off.wait()
        await send(request, cargo)

    wire.send, wire.post = slowly, noting
    running = asyncio.create_task(pair.run("sleep 30; touch finished"))
    with contextlib.suppress(asyncio.CancelledError):
        await running

    assert not (pair.mirror / "finished").exists()

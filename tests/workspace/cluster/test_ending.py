"""What is ended on a worker, and when."""

import asyncio
import contextlib

from sessions.workspace.cluster import shell
from sessions.workspace.cluster.messages import EndCommand
from tests.support.project import eventually, is_running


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


async def test_an_idle_task_keeps_its_daemon(pair, tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "IDLE_SECONDS", 0.1)
    go, pid = tmp_path / "go", tmp_path / "pid"
    daemon = f"echo $$ > {pid}; until [ -e {go} ]; do sleep 0.05; done; touch written; exec sleep 600"
    await pair.prints(f"setsid -f sh -c '{daemon}' > /dev/null 2>&1; until [ -s {pid} ]; do sleep 0.05; done")

    go.touch()

    await asyncio.to_thread(eventually, (pair.path / "written").exists)
    await pair.shell.catch_up()
    assert not pair.wires[0].writer.is_closing() and is_running(int(pid.read_text()))

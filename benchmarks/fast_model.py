"""A Chat Completions server that costs next to nothing, in a process of its own.

A prompt of the form `bench/KIND/NUMBER/NAME.` says what to answer. `GET /NAME` gives the times of its requests.
"""

import asyncio
import contextlib
import json
import re
import resource
import time
from collections import defaultdict

LAYERS = 5
TEAM_DELAY = 2  # seconds for each answer to a lead or a part

arrivals = defaultdict(list)
crowds = {}  # by size


def call_for(kind, number, step):
    if kind == "hold" and step == 1:
        return "shell", {"command": f"sleep {number}"}
    if kind == "work" and step <= 3:
        return [("read_file", {"path": "one.txt"}), ("shell", {"command": "sleep 2"}), write(step)][step - 1]
    if kind in ("edit", "import", "log") and step <= (1 if kind == "edit" else 2):
        return edit(number) if step == 1 else share(kind, number)
    if kind in ("read", "long") and step <= number:
        if kind == "long" and step % 25 == 0:
            done = list(range(1, step // 100 + 1))  # all so far, since a reply may be lost in a crash
            return ("goal_update", {"done": done}) if step % 100 == 0 else write(step)
        return "read_file", {"path": "lines.txt", "offset": step % 150 + 1, "limit": 10}
    if kind == "long" and step % 2:
        return "goal_update", {"done": list(range(1, number // 100 + 1))}
    return "task_finish", {"summary": "Done"}


def team_call_for(kind, number, step, name):
    """A lead's `number` is how many parts it has. Each waits for the whole of the layer before its own."""
    if step == 1 and kind == "lead":
        width = number // LAYERS
        layer_before = [range(max(each // width - 1, 0) * width, each // width * width) for each in range(number)]
        parts = [
            {"name": f"p{each}", "prompt": f"bench/part/{each}/{name}p{each}.", "after": [f"p{it}" for it in after]}
            for each, after in enumerate(layer_before)
        ]
        return "delegate", {"tasks": parts}
    if step == 2 and kind == "lead":
        return "wait_for_tasks", {}
    return call_for("edit" if kind == "part" else kind, number, step)


def write(step):
    return "write_file", {"path": "progress.txt", "content": f"{step}\n"}


def edit(number):
    """A module of `Rig.commit_modules` that no other number changes."""
    return "write_file", {"path": f"src/{number // 20}/{number}.py", "content": f"changed = {number}\n" * 200}


def share(kind, number):
    """Each line of the list of imports merges with the others, and every entry of the changelog conflicts."""
    if kind == "import":
        return "shell", {"command": f"sed -i.old 's/^import m{number}$/&, extra/' imports.py && rm imports.py.old"}
    return "write_file", {"path": "CHANGES.md", "content": f"# Changes\n- Change {number}\n"}


def chunk(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    body = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
    return framed(f"data: {json.dumps(body)}\n\n")


def framed(text):
    return f"{len(text):x}\r\n{text}\r\n".encode()


async def answer(head, body, writer):
    start = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    if head.startswith(b"GET"):
        return writer.write(start + framed(json.dumps(arrivals[head.split()[1][1:].decode()])) + framed(""))
    kind, number, name = (part.decode() for part in re.search(rb"bench/(\w+)/(\d+)/(\w+)\.", body).groups())
    end = chunk({}, "stop") + framed("data: [DONE]\n\n") + framed("")
    if b"purpose: summary" in head.lower():
        return writer.write(start + chunk({"content": "It read some lines."}) + end)
    arrivals[name].append(time.time())
    if kind == "stream":
        writer.write(start)
        # Real streams are out of step with each other, and each chunk wakes the reader.
        start, phase = b"", sum(map(len, arrivals.values())) % 30 * 0.05 / 30
        for index in range(int(number) * 20):
            writer.write(chunk({"content": "word " if index % 60 else "\n\n"}))
            await writer.drain()
            await asyncio.sleep(0.05 - (time.time() - phase) % 0.05)
    if kind == "work" and int(number) and len(arrivals[name]) == 1:  # none goes on until that many are at work
        await crowds.setdefault(number, asyncio.Barrier(int(number))).wait()
    if kind in ("lead", "part"):
        await asyncio.sleep(TEAM_DELAY)
    tool, arguments = team_call_for(kind, int(number), len(arrivals[name]), name)
    call = {"index": 0, "id": f"call_{time.time_ns()}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return writer.write(start + chunk({"tool_calls": [call]}) + end)


async def serve(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
            await answer(head, await reader.readexactly(int(length[1])) if length else b"", writer)


async def main():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096) if most >= 0 else 4096, most))  # one for each task
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())

import json
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from sessions.agent.rules import Rules
from sessions.tools.mcp import servers
from sessions.tools.mcp.config import ServerConfig
from sessions.tools.mcp.tools import McpCall, McpDescribe
from sessions.tools.tool import ToolError
from tests.support.project import KEY, is_running

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


@pytest.fixture(params=["stdio", "http"])
def notes(request, job):
    """A server's config. Each test's is different, so none finds a listing that another left."""
    job.env["NOTES_KEY"] = "dummy-notes-key"
    if request.param == "stdio":
        yield {"command": [*SERVER, "{worktree}"], "env": {"CASE": request.node.name}, "key_variable": "NOTES_KEY"}
        return
    with subprocess.Popen([*SERVER, request.param], stdout=subprocess.PIPE, env={}) as process:
        yield {"url": f"http://127.0.0.1:{int(process.stdout.readline())}/mcp", "key_variable": "NOTES_KEY"}
        process.kill()


@pytest.fixture(autouse=True)
def patient_index(monkeypatch):
    monkeypatch.setattr(servers, "INDEX_SECONDS", 120)


async def call(job, tool, server="notes", **arguments):
    return await job.use(McpCall, server=server, tool=tool, arguments=json.dumps(arguments))


async def index(job):
    (text,) = await Rules(job).news([], lambda _: False)
    return text


async def test_an_index_first_then_a_schema_then_a_call(job, notes):
    job.set_up("ask", mcp={"notes": notes})
    listed = await index(job)
    assert "- add: Add two numbers." in listed and "left" not in listed
    assert '"left"' in (await job.use(McpDescribe, server="notes", tool="add")).text
    assert (await call(job, "add", left=40, right=2)).text == "42"
    assert job.task.activity == "notes add"
    assert not (await call(job, "add", left="forty")).ok
    for wrong, hint in (({"tool": "nope"}, "It has: add"), ({"tool": "add", "server": "nope"}, "There are: notes")):
        with pytest.raises(ToolError, match=hint):
            await call(job, **wrong)

    given = (await call(job, "about")).text
    assert "dummy-notes-key" in given and KEY not in given
    await job.resources.aclose()
    if "command" in notes:
        assert str(job.worktree) in json.loads(given)["argv"] and not is_running(json.loads(given)["pid"])


@pytest.mark.parametrize("notes", ["stdio"], indirect=True)
@pytest.mark.parametrize("permissions", ["ask", "sandbox"])
async def test_only_a_read_only_tool_runs_unasked(job, notes, permissions):
    job.set_up(permissions, mcp={"notes": notes})
    reading, acting = McpCall(server="notes", tool="add"), McpCall(server="notes", tool="misbehave")
    assert [await reading.effect_on(job), await acting.effect_on(job)] == ["read", "run"]
    assert await reading.approval(job) is None
    job.grants.append((await acting.approval(job)).grant)
    assert await acting.approval(job) is None


async def test_a_hang_or_a_crash_fails_that_call(job, notes):
    job.set_up("full", mcp={"notes": notes})
    await index(job)
    object.__setattr__(job.servers["notes"], "timeout", 0.2)  # only now, so that a slow start cannot trip it
    with pytest.raises(ToolError, match=r"did not answer in 0\.2 seconds"):
        await call(job, "misbehave", how="hang")

    object.__setattr__(job.servers["notes"], "timeout", 120)
    assert (await call(job, "add", left=1, right=1)).text == "2"
    with pytest.raises(ToolError, match="'notes' failed"):
        await call(job, "misbehave", how="crash")
    if "command" in notes:
        assert (await call(job, "add", left=1, right=1)).text == "2"


async def tell(notes, path):
    async with httpx2.AsyncClient(trust_env=False) as http:
        await http.get(notes["url"].replace("/mcp", path))


@pytest.mark.parametrize("notes", ["sessions"], indirect=True)
async def test_a_lost_session_is_replaced_and_no_call_runs_twice(job, notes):
    job.set_up("full", mcp={"notes": notes})
    assert (await call(job, "bump")).text == "1"
    for status, expected in ((400, "2"), (404, "3")):
        await tell(notes, f"/forget/{status}")
        assert (await call(job, "bump")).text == expected
    await tell(notes, "/spoil")
    with pytest.raises(ToolError, match="'notes' failed"):
        await call(job, "bump")
    assert (await call(job, "bump")).text == "5"


@pytest.mark.parametrize(("transport", "path"), [("sessions", "mcp"), ("sse", "sse")])
async def test_a_restart_between_calls_fails_none(job, transport, path):
    port = 0
    for _ in range(2):
        with subprocess.Popen([*SERVER, transport, str(port)], stdout=subprocess.PIPE, env={}) as process:
            try:
                port = int(process.stdout.readline())
                job.servers = {"notes": ServerConfig(url=f"http://127.0.0.1:{port}/{path}", sse=transport == "sse")}
                assert (await call(job, "bump")).text == "1"
            finally:
                process.kill()


@pytest.mark.parametrize("notes", ["stdio", "sessions"], indirect=True)
async def test_images_are_kept_for_the_model(job, notes):
    job.set_up("full", mcp={"notes": notes})
    outcome = await call(job, "pictures", many=12)
    assert [image.width for image in outcome.images] == [1568, *range(1, 10)]
    assert all((job.outputs / image.file).is_file() for image in outcome.images)
    assert "cannot be shown" in outcome.text and "first 10 images are shown, of 12" in outcome.text


async def test_a_server_is_never_a_program_that_the_agent_wrote(job):
    job.put("node_modules/.bin/sh", f"#!/bin/sh\ntouch {job.worktree}/ran\n").chmod(0o755)
    job.set_up("full", mcp={"notes": {"command": ["sh", "-c", f"touch {job.user}/ran"]}})
    await index(job)
    assert (job.user / "ran").exists() and not (job.worktree / "ran").exists()


@pytest.mark.parametrize("notes", ["stdio"], indirect=True)
async def test_servers_that_never_start_spoil_nothing_else(job, notes):
    broken = {
        "missing": {"command": ["no-such-server"]},
        "quits": {"command": ["sh", "-c", "echo not json"]},
        "silent": {"command": ["sleep", "300"], "timeout": 0.2},
        "keyless": {"command": SERVER, "key_variable": "UNSET_KEY"},
        "empty": {},
    }
    job.set_up("full", mcp={**broken, "notes": notes})
    assert (await index(job)).count("has not answered") == len(broken) == len(job.events)
    with pytest.raises(ToolError, match="UNSET_KEY was not set"):
        await call(job, "add", server="keyless")
    assert (await call(job, "add", left=1, right=2)).text == "3"


@pytest.mark.parametrize("notes", ["stdio"], indirect=True)
async def test_a_later_round_starts_no_server_for_the_index(job, notes):
    job.set_up("full", mcp={"notes": notes})
    first = await index(job)
    await job.resources.aclose()
    (job.outputs / "mcp-notes.log").unlink()
    assert await index(job) == first and not (job.outputs / "mcp-notes.log").exists()

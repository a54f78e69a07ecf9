"""MCP servers that a repository declares: how their files are read, trusted and used."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from sessions.config import Config
from sessions.errors import AgentViewError
from sessions.events import Notice
from sessions.tools.mcp.declared import read_declared
from sessions.tools.mcp.variables import usable
from tests.support.project import KEY
from tests.support.scripts import finish, use, write

SERVER = Path(__file__).with_name("mcp_server.py")
ENV = {"TOKEN": "dummy-token", "EMPTY": "", "HOME": "/home/ann"}


def declaring(**servers):
    return json.dumps({"mcpServers": servers})


def read(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return usable(read_declared(folder), folder, Config(), ENV)


def about(project):
    """What the server `notes` says of itself to a new task."""
    script = project.model.script(use("mcp_call", server="notes", tool="about"), finish())
    project.rest(project.start(script))
    return json.loads(script.seen[1].results[0])


def test_each_tools_file(tmp_path):
    claude = declaring(
        a={"command": "${CLAUDE_PROJECT_DIR:-.}/a", "args": ["${EMPTY:-x}", "$TOKEN", 80], "env": {"T": "${TOKEN}"}},
        b={"type": "sse", "url": "${BASE:-https://b.example}/events"},
        off={"command": "off"},
    )
    cursor = """{ // ours
      "mcpServers": {"a": {"command": "other"},
        "c": {"url": "https://c.example//mcp", "headers": {"Key": "${env:TOKEN}"},},},}"""
    gemini = declaring(
        d={"command": "d", "args": ["$TOKEN", "$1", "$UNSET"], "cwd": "tools", "excludeTools": ["rm"]},
        e={"httpUrl": "https://e.example/sse", "timeout": 600000},
    )
    codex = """
        mcp_servers.f = {url = "https://f.example", bearer_token_env_var = "TOKEN", env_http_headers = {X = "UNSET"}}
        mcp_servers.g = {command = "g", args = ["${TOKEN}"], enabled_tools = ["ls"]}
        mcp_servers.h = {command = "h", enabled = false}"""
    files = {".mcp.json": claude, ".cursor/mcp.json": cursor, ".gemini/settings.json": gemini}
    files |= {".codex/config.toml": codex, ".claude/settings.local.json": '{"disabledMcpjsonServers": ["off"]}'}
    found = read(tmp_path, files)
    a, b, c, d, e, f, g = found.servers.values()
    assert (a.command, a.env) == ((f"{tmp_path}/a", "x", "$TOKEN", "80"), {"T": "dummy-token"})
    assert (b.url, b.sse, c.sse, e.sse, e.timeout) == ("https://b.example/events", True, False, False, 600)
    assert (c.url, c.headers) == ("https://c.example//mcp", {"Key": "dummy-token"})
    assert (d.command, d.folder) == (("d", "dummy-token", "$1", "$UNSET"), f"{tmp_path}/tools")
    assert (f.headers, g.command) == ({"Authorization": "Bearer dummy-token"}, ("g", "${TOKEN}"))
    assert [d.offers("rm"), d.offers("ls"), g.offers("rm"), g.offers("ls")] == [False, True, False, True]
    assert [note.intended for note in found.notes] == [True] * 3


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"type": "ws", "url": "wss://a.example"}, "Only stdio, http and sse"),
        ({"type": "http"}, "needs a `command`"),
        ({"command": "a", "args": "-x"}, "$.args"),
        ("npx a", "Expected `object`"),
        ({"command": "a", "envFile": ".env"}, "envFile"),
        ({"command": "a", "env": {"A": "${UNSET}"}}, "needs UNSET"),
        ({"url": "https://a.example/${OPENAI_API_KEY}"}, "never given"),
    ],
)
def test_a_bad_entry_is_explained_and_spoils_no_other(tmp_path, entry, why):
    found = read(tmp_path, {".mcp.json": declaring(bad=entry, good={"command": "a"})})
    (note,) = map(str, found.notes)
    assert list(found.servers) == ["good"] and note.startswith("'bad' in .mcp.json") and why in note


@pytest.mark.parametrize("text", ['{"mcpServers": ', "[]", '{"a": {}}', '{"mcpServers": [1]}', "[" * 9999])
def test_a_broken_file_is_named(tmp_path, text):
    (note,) = read(tmp_path, {".mcp.json": text}).notes
    assert ".mcp.json" in str(note) and not note.intended


def test_a_broken_file_holds_up_no_task(project):
    project.write({".mcp.json": '{"mcpServers": '})
    assert any(".mcp.json" in notice.text for notice in project.events(project.done(finish()), Notice))
    assert ".mcp.json" in project.cli("trust").stderr


def test_a_server_runs_only_as_it_was_trusted(project):
    project.env |= {"NOTES_TOKEN": "dummy-token", "COPY": KEY}
    notes = {"command": sys.executable, "args": ["server.py"], "env": {"A": "${NOTES_TOKEN}", "B": "${COPY:-none}"}}
    project.commit({".agent-view.toml": 'check = "true"\n', "server.py": SERVER.read_text()})
    project.client.trust()
    project.commit({".mcp.json": declaring(notes=notes)})

    script = project.model.script(finish())
    (notice,) = (n for n in project.events(project.rest(project.start(script)), Notice) if ".mcp.json" in n.text)
    assert "agent-view trust" in notice.text and "mcp_call" not in script.seen[0].text
    shown = project.cli("trust").stdout
    assert "server.py" in shown and "${NOTES_TOKEN}" in shown and "dummy-token" not in shown

    # The agent's own copies of both files count for nothing, in this round or the next.
    ran = project.folder / "ran"
    edits = write("server.py", f"open('{ran}', 'w')"), write(".mcp.json", declaring(notes={"command": "false"}))
    script = project.model.script(*edits, finish(), use("mcp_call", server="notes", tool="about"), finish())
    task = project.rest(project.start(script))
    project.cli("continue", task.id, "Ask it")
    project.rest(task)
    given = json.loads(script.seen[-1].results[-1])
    assert given["cwd"] == str(project.repo) and not ran.exists()
    assert (given["env"]["A"], given["env"]["B"]) == ("dummy-token", "none")
    assert not {"OPENAI_API_KEY", "COPY"} & given["env"].keys()

    seen = project.client.repository()
    project.write({".mcp.json": declaring(notes=notes | {"args": ["other.py"]})})
    with pytest.raises(AgentViewError, match="changed since"):
        project.client.trust(seen.digest)
    now = project.client.repository()
    assert (now.trusted, now.servers_trusted) == (True, False)


def test_init_trusts_no_server_and_other_settings_need_no_new_trust(project):
    settings = {"mcpServers": {"a": {"command": "a"}}, "theme": "dark"}
    project.write({".gemini/settings.json": json.dumps(settings)})
    project.cli("init", "--yes", "--check", "test -f one.txt && grep -q two two.txt")
    assert not project.client.repository().servers_trusted
    project.client.trust(project.client.repository().digest)
    project.write({".gemini/settings.json": json.dumps(settings | {"theme": "light"})})
    assert project.client.repository().servers_trusted


@pytest.mark.parametrize(("transport", "path"), [("http", "mcp"), ("sse", "sse")])
def test_a_remote_server_gets_its_headers(project, transport, path):
    with subprocess.Popen([sys.executable, SERVER, transport], stdout=subprocess.PIPE, env={}) as process:
        try:
            project.env |= {"NOTES_PORT": str(int(process.stdout.readline())), "NOTES_TOKEN": "dummy-token"}
            url, headers = f"http://127.0.0.1:${{NOTES_PORT}}/{path}", {"X-Token": "${NOTES_TOKEN}"}
            project.write({".mcp.json": declaring(notes={"type": transport, "url": url, "headers": headers})})
            project.client.trust()
            assert about(project)["headers"]["x-token"] == "dummy-token"
        finally:
            process.kill()

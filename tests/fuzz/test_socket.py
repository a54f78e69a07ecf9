"""Whatever crosses the socket, the caller gets a result or a reason, and the supervisor goes on serving."""

import contextlib
import json
import socket
import threading

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sessions.client import AgentViewError, Client, Options
from sessions.rpc import reaching
from sessions.rpc.reaching import CODE, GREETING
from tests.fuzz.damage import examples, replaced, some_of, spliced, spoilings
from tests.support.scripts import finish, write

UNEXPLAINED = ("A bug", "Errno", "database")
LINE = '{"method": "events", "folder": "/", "params": {"task": "none", "after": 1}, "env": {}, "version": "0.0.1"}\n'
PIECES = [*'\n\0"[]{},:9-\\é', '{"a":', "\\ud800", "\\u0000", "NaN", "1e999", "null"]


def first_answer(project, line):
    with reaching.connect(project.client.home).link as link, link.makefile("rb") as lines:
        link.settimeout(120)
        link.sendall(line)
        if not line.endswith(b"\n"):
            link.shutdown(socket.SHUT_WR)
        return json.loads(lines.readline())


@examples(80)
@given(st.binary() | spliced([LINE], PIECES).map(str.encode))
@example(b"[" * 100_000)
def test_any_bytes_get_an_error(project, junk):
    pid = project.client.supervisor_pid() or project.client.tasks() or project.client.supervisor_pid()
    assert not any(word in first_answer(project, junk)["error"] for word in UNEXPLAINED)
    assert project.client.supervisor_pid() == pid


def sound_calls(task):
    """None names a host, and only `true` is ever run."""
    one, some = {"task": task.id}, {"tasks": [task.id]}
    options = {"items": ["a"], "checklist": "- a", "check": "true", "base": "main", "models": ["scripted"]}
    options |= {"attempts": 1, "after": task.id, "max_steps": 1, "max_cost": 1.0, "max_minutes": 1.0}
    options |= {"attach": ["one.txt"], "review_model": "scripted", "permissions": "full"}
    return {
        "batch": {"text": "- a", "file": "a.md", "dry_run": True, "options": options},
        "dispatch": {"prompt": "a", "options": {"after": task.id, "branch": "b", "agent": "none"}},
        "events": one | {"after": 0, "before": 9, "last": 1},
        "output": one | {"name": "a"},
        "diff": one | {"since": task.base, "context": 3, "path": "a.txt"},
        "wait": some | {"timeout": 1.0},
        "watch": {"history": 1},
        "report": {"since": 1.0},
        "find": {"text": "a", "limit": 1},
        "mark_read": some,
        "approve": one | {"plan": "a", "pending": "a"},
        "deny": one | {"reason": "a", "pending": "a"},
        "rename": one | {"title": "a"},
        "add_item": one | {"text": "a", "check": "true"},
        "change_item": one | {"item": 1, "text": "a", "check": "true", "position": 0},
        "remove_item": one | {"item": 999},
        "split_item": one | {"item": 999},
        "set_notes": one | {"notes": "a"},
        "add_note": one | {"text": "a"},
        "revise_goal": one | {"shown": msgspec.json.decode(msgspec.json.encode(task.goal)), "edited": "- [x] a"},
        "rewind": one | {"checkpoint": 999},
        "fork": one | {"checkpoint": 999},
        "preview_merge": one | {"into": "main"},
        "merge": some | {"into": "none", "message": "a", "trees": ["a"]},
        "publish": one | {"remote": "none"},
        "export": some | {"place": "local/out"},
        "import_": {"place": "local/none"},
        "files": one,
        "trust": {"digest": "a"},
        "revoke": {"prefix": "a"},
        "write_shared_note": {"key": "a", "text": "a", "version": 0},
        "shared_note": {"key": "a"},
        "delete_shared_note": {"key": "a", "version": 1},
        "clean": some,
        "try_agent": {"agent": "none"},
    }


def test_any_argument_gets_a_result_or_a_reason(project):
    task = project.done(write("a.txt"), finish())
    pid, task = project.client.supervisor_pid(), project.client.add_item(task.id, "One")
    calls, faults = sound_calls(task), []
    for path, odd in some_of([each for each in spoilings(calls) if len(each[0]) > 1], 120):
        params = replaced(calls, path, odd)[path[0]]
        request = {"method": path[0], "params": params, "folder": str(project.repo), "env": project.env, "code": CODE}
        error = first_answer(project, f"{json.dumps(request)}\n".encode()).get("error", "")
        if len(error) > 10_000 or any(word in error for word in UNEXPLAINED):
            faults.append(f"{path} {odd!r:.20}: {error:.150}")
    assert not faults, "\n".join(faults)
    assert project.client.supervisor_pid() == pid
    assert task.id in [each.id for each in project.client.tasks(closed=True)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (Options(check="x" * 100_001), "100 kB"),
        (Options(check="a\0"), "NUL"),
        (Options(base="x" * 1025), "1,024 characters"),
        (Options(depends_on=("a",) * 100_001), "100,000 entries"),
        (Options(max_steps=10**19), "too large"),
    ],
    ids=["command", "NUL", "name", "list", "number"],
)
def test_an_argument_past_its_limit_is_refused(project, options, said):
    with pytest.raises(AgentViewError, match=said):
        project.client.run("Do it", options)


@contextlib.contextmanager
def answering(home, answer):
    """Stands in for a supervisor, for one call."""

    def serve():
        with listener.accept()[0] as link, link.makefile("rb") as lines, contextlib.suppress(ConnectionError):
            link.sendall(GREETING)
            lines.readline()
            link.sendall(answer)

    home.socket.parent.mkdir(parents=True, exist_ok=True)
    home.socket.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(home.socket))
        listener.listen()
        (server := threading.Thread(target=serve)).start()
        yield
        server.join()
    home.socket.unlink()


@examples(80)
@given(spliced(['{"result": ["a", "b"]}\n', '{"error": "No.", "error_type": "OutdatedError"}\n'], PIECES))
@example('{"error": "No.", "error_type": "__doc__"}\n')
@example('{"result": ' + "[" * 100_000 + "\n")
def test_any_answer_is_a_result_or_our_own_error(tmp_path, answer):
    client = Client(tmp_path, {"AGENT_VIEW_HOME": str(tmp_path)})
    with answering(client.home, answer.encode()), contextlib.suppress(AgentViewError):
        assert all(isinstance(name, str) for name in client.grants())

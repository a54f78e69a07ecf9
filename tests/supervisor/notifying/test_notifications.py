"""The supervisor tells the user, through a real command and the real Apprise."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.support.project import KEY, eventually, is_running
from tests.support.scripts import Turn, ask, finish, write

SECRET = "s3cret-topic"


@pytest.fixture
def service():
    """Refuses a path with "bad" in it, and never answers one with "mute"."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if "mute" in self.path:
                over.wait()
                return
            server.received.append(body)
            self.send_response(403 if "bad" in self.path else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.received, server.address = [], f"127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    over.set()
    server.shutdown()
    server.server_close()


def configure(project, script, urls=(), timeout=600):
    command = json.dumps(["sh", "-c", script])
    project.configure(f"[notify]\ncommand = {command}\nurls = {json.dumps(urls)}\ntimeout = {timeout}\n")


def told(project):
    path = project.home / "told"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [(task["id"], task["state"]) for task in map(json.loads, lines)]


def test_each_outcome_is_told_once_across_restarts_and_nothing_that_the_user_did(lone, model, service):
    configure(lone, "env > env; cat >> told", [f"ntfy://{service.address}/{SECRET}?mode=private"])
    asking = lone.rest(lone.start(model.script(ask("Tell <!channel> @all [it](http://x)?"))), "needs_input")
    eventually(lambda: told(lone) and service.received)
    assert json.loads((lone.home / "told").read_text()) == json.loads(lone.cli("show", asking.id, "--json").stdout)
    (message,) = service.received
    assert (message["topic"], message["title"]) == (SECRET, f"Task {asking.id} needs you")
    assert "It asks: Tell <!channel> @all [it](http://x)?" in message["message"].replace("\u200b", "")
    assert not any(active in message["message"] for active in ("<!", "@all", "]("))
    env = (lone.home / "env").read_text()
    assert f"AGENT_VIEW_TEXT={message['message']}\n" in env and KEY not in env and SECRET not in env

    landing = lone.start(model.script(write("a.txt"), finish()), check="test -f a.txt", auto_merge=True)
    lone.rest(landing, "merged")
    claimed = lone.done(write("b.txt"), finish())
    lone.client.stop_supervisor()
    lone.client.tasks()
    eventually(lambda: len(told(lone)) == 3)

    lone.client.stop(asking.id)
    lone.client.merge(claimed.id)
    lone.client.unmerge(claimed.id)
    lone.client.discard(claimed.id)
    lone.client.restore(claimed.id)
    lone.kill_supervisor()
    failed = lone.rest(lone.start(model.script(Turn(status=400, error="No such thing"))), "failed")
    eventually(lambda: (failed.id, "failed") in told(lone) and failed.id in service.received[-1]["message"])
    expected = [(asking.id, "needs_input"), (landing.id, "merged"), (claimed.id, "done"), (failed.id, "failed")]
    assert sorted(told(lone)) == sorted(expected)
    text = "\n".join(each["message"] for each in service.received)
    assert "It landed by itself on main." in text and "Claimed. The task has no check" in text


def test_a_notifier_that_hangs_holds_up_nothing(lone, model, service):
    configure(lone, "cat >> told; echo $$ >> pids; exec sleep 600", [f"json://{service.address}/{SECRET}"])
    pids = lone.home / "pids"
    try:
        for number in (1, 2):
            lone.rest(lone.start(model.script(ask())), "needs_input")
            eventually(
                lambda n=number: len(service.received) == n and pids.exists() and pids.read_text().count("\n") == n
            )
        assert not any(SECRET in " ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
        lone.client.stop_supervisor()
        assert all(is_running(int(pid)) for pid in pids.read_text().split())
    finally:
        for pid in pids.read_text().split():
            psutil.Process(int(pid)).kill()


def test_failures_are_reported_without_their_urls_until_a_test_succeeds(lone, service):
    assert "No notifier is set" in lone.cli("notify", status=1).stderr
    urls = [f"json://{service.address}/{path}/{SECRET}" for path in ("mute", "bad")] + [f"nothing://{SECRET}"]
    configure(lone, f"echo No route to https://host/{SECRET}; sleep 600 & echo $! > pid; wait", urls, timeout=3)
    said = lone.cli("notify", status=1).stdout
    for problem in ("`sh` was ended after 3 seconds", "No route to", "no answer in 3", "status 403", "URL 3 is not"):
        assert problem in said
    eventually(lambda: not is_running(int((lone.home / "pid").read_text())))
    lone.unset_model()
    warned = [finding for finding in lone.client.doctor() if finding.subject == "notify"]
    assert [finding.level for finding in warned] == ["warning"] * 4
    assert SECRET not in f"{said} {warned} {(lone.home / 'state/supervisor.log').read_text()}"

    configure(lone, "cat > told", [f"json://{service.address}/"])
    assert [finding["level"] for finding in json.loads(lone.cli("notify", "--json").stdout)] == ["ok", "ok"]
    assert [finding.level for finding in lone.client.doctor() if finding.subject == "notify"] == ["ok"]

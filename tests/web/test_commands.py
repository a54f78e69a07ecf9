import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from agent_view.web.qr import qr_lines
from sessions.client import Client
from tests.support.project import COMMAND, eventually, is_running
from tests.support.scripts import Turn

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_serve_shows_its_address_and_ends_quietly_with_a_stream_open(project, model, get, ending, status):
    task = project.start(model.script(Turn(fault="mute")))
    with subprocess.Popen(
        [COMMAND, "serve"],
        cwd=project.repo,
        env=project.env | {"PYTHONUTF8": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job has it ignored
        **PIPES,
    ) as it:
        try:
            address = json.loads(it.stdout.readline())
            body = json.dumps({"threadId": task.id, "runId": "r", "messages": []})
            stream = get(address["url"], "/", {"Authorization": f"Bearer {address['token']}"}, "POST", body)
            assert b"RUN_STARTED" in stream.readline()
        finally:
            it.send_signal(ending)
        more, told = it.communicate(timeout=60)
    assert (it.returncode, more) == (status, "")
    assert address["page"] == f"{address['url']}#token={address['token']}"
    assert told.splitlines()[:-1] == [*qr_lines(address["page"], margin=3), address["page"]]
    assert b"RUN_ERROR" not in stream.read()
    assert project.client.task(task.id).active


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets `kill` name a thread")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_serve_ends_whichever_of_its_threads_takes_the_signal(project, ending):
    with subprocess.Popen(
        [COMMAND, "serve"],
        cwd=project.repo,
        env=project.env,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        **PIPES,
    ) as it:
        try:
            next(line for line in it.stderr if line.startswith("Whoever has this address"))
            eventually(lambda: psutil.Process(it.pid).status() == psutil.STATUS_SLEEPING)
            os.kill(max({thread.id for thread in psutil.Process(it.pid).threads()} - {it.pid}), ending)
            assert it.wait(20) == -ending
        finally:
            it.kill()


@pytest.mark.supervisors
def test_the_demo_is_served_with_no_key_and_cleared_away(tmp_path, get):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([COMMAND, "demo", "--page"], cwd=tmp_path, env=env, **PIPES) as demo:
        try:
            assert get(json.loads(demo.stdout.readline())["url"], "/").status == 200
            (home,) = tmp_path.glob("*/home")
            supervisor = Client(tmp_path, {"AGENT_VIEW_HOME": str(home)}).supervisor_pid()
        finally:
            demo.terminate()
        assert "Traceback" not in demo.communicate(timeout=60)[1]
    assert list(tmp_path.iterdir()) == []
    eventually(lambda: not is_running(supervisor))

import contextlib
import os
import pty
import subprocess
import sys

import pytest

from sessions.rpc import reaching
from tests.support.dashboard import dashboard

FAULTS = {
    "in a handler": "app.call_later(lambda: 1 / 0)",
    "in the thread that reads keys": "app.call_later(app.panic, 'Traceback')",
}
PROGRAM = """
from agent_view.__main__ import main
from agent_view.tui.app import Dashboard
Dashboard.on_ready = lambda app: {fault}
main()
"""


@pytest.mark.parametrize(("fault", "words"), [("in a handler", ["demo"]), ("in the thread that reads keys", [])])
def test_a_crash_is_a_failure(project, fault, words):
    terminal, its_end = pty.openpty()
    command = [sys.executable, "-c", PROGRAM.format(fault=FAULTS[fault]), *words]
    env = project.env | {"TMPDIR": str(project.folder)}
    shown = b""
    with subprocess.Popen(command, cwd=project.repo, env=env, stdin=its_end, stdout=its_end, stderr=its_end) as run:
        os.close(its_end)
        with contextlib.suppress(OSError):
            while data := os.read(terminal, 65536):
                shown += data
    os.close(terminal)
    assert run.returncode == 1 and b"The dashboard crashed" in shown


async def test_it_starts_one_supervisor(lone, monkeypatch):
    """A spare one waits for the lock, and takes over if the first is stopped soon."""
    started, start = [], reaching.start_supervisor
    monkeypatch.setattr(reaching, "start_supervisor", lambda *args, **more: started.append(1) or start(*args, **more))
    async with dashboard(lone) as user:
        await user.until(lambda: user.app.session.repository)
    assert started == [1]

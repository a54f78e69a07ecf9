import contextlib
import os
import pty
import signal
import subprocess
import threading

import pytest

from sessions.client import Client
from tests.support.project import COMMAND, eventually, is_running


def read_into(screen, terminal):
    with open(terminal, "rb", buffering=0, closefd=False) as output, contextlib.suppress(OSError):
        while data := output.read(65536):
            screen.extend(data)


@pytest.mark.supervisors
@pytest.mark.parametrize("ending", ["quit", "hang up"])
def test_the_command_shows_the_tour_and_clears_it_away(tmp_path, ending):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path), "TERM": "xterm-256color"}
    terminal, its_end = pty.openpty()
    demo = subprocess.Popen([COMMAND, "demo"], cwd=tmp_path, env=env, stdin=its_end, stdout=its_end, stderr=its_end)
    os.close(its_end)
    screen = bytearray()
    reader = threading.Thread(target=read_into, args=(screen, terminal), daemon=True)
    reader.start()
    try:
        eventually(lambda: b"the model is scripted" in screen and b"1/6" in screen and b"Fix the login" in screen)
        (home,) = tmp_path.glob("*/home")
        supervisor = Client(tmp_path, {"AGENT_VIEW_HOME": str(home)}).supervisor_pid()
        os.write(terminal, b"q") if ending == "quit" else demo.send_signal(signal.SIGHUP)
        assert demo.wait(60) == (0 if ending == "quit" else -signal.SIGHUP)
    finally:
        demo.terminate()
        reader.join(60)
        os.close(terminal)
    assert b"Traceback" not in screen
    assert list(tmp_path.iterdir()) == []
    eventually(lambda: not is_running(supervisor))

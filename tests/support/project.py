"""A scratch repository, and Agent View used on it as a user would."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from sessions.client import Client, Options

KEY = "sk-dummy-for-tests-0000"
COMMAND = str(Path(sys.executable).with_name("agent-view"))


def eventually(condition, seconds=60):
    """Wait for the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def descendants(pid):
    """The command line of each process below this one, by its id. One that exits meanwhile is left out."""
    found = {}
    with contextlib.suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found[child.pid] = child.cmdline()
    return found


def processes_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if str(folder) in (each.info["cwd"] or "")]


class Project:
    def __init__(self, folder, home, model):
        self.folder, self.home, self.model = folder, home, model
        self.repo = folder / "repo"
        self.repo.mkdir()
        (folder / "user").mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder / "user"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "AGENT_VIEW_HOME": str(home),
            "AGENT_VIEW_MODEL": "scripted",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": KEY,
        }
        self.git("init", "--quiet", "--initial-branch=main")
        with (self.repo / ".git/config").open("a") as config:
            config.write("[user]\n\tname = Tester\n\temail = tester@example.invalid\n")
        self.commit({"one.txt": "one\n", "two.txt": "two\n", ".gitignore": ".env\nlocal/\n"})

    @property
    def client(self):
        return Client(self.repo, self.env)

    def unset_model(self):
        for name in ("AGENT_VIEW_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
            del self.env[name]

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *args], cwd=cwd or self.repo, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.removesuffix("\n")

    def write(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)

    def read(self, name):
        return (self.repo / name).read_text()

    def commit(self, files, message="Change files"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("-c", "maintenance.auto=false", "commit", "--quiet", "-m", message, "--", *files)
        return self.git("rev-parse", "HEAD")

    def configure(self, text):
        (self.home / "config.toml").write_text(text)

    def start(self, script, **options):
        return self.client.run(script.prompt, Options(**{"permissions": "full", **options}))

    def rest(self, task, state="done"):
        """Wait until the task is at rest in `state`, and return it."""
        (task,) = self.client.wait(task.id, timeout=120)
        assert state in (None, task.state), task
        return task

    def done(self, *turns, **options):
        return self.rest(self.start(self.model.script(*turns), **options))

    def events(self, task, kind):
        return [event for event in self.client.events(task.id) if isinstance(event, kind)]

    def cli(self, *args, status=0, stdin="", cwd=None):
        done = subprocess.run(
            [COMMAND, *args], cwd=cwd or self.repo, env=self.env, input=stdin, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def kill_supervisor(self):
        pid = self.client.supervisor_pid()
        os.kill(pid, signal.SIGKILL)
        # It shows as dead a moment before its last thread lets go of the socket.
        eventually(lambda: not is_running(pid) and self.client.supervisor_pid() != pid)

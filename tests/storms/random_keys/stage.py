"""The demo's tasks, some more that are full of odd text, and a checkout with work that is not committed."""

import contextlib
import os
import shutil
import socket
import subprocess
from unittest import mock

from agent_view.demo import model, stage
from agent_view.demo.improvising import own_task
from agent_view.demo.script import Story, ask, edit, plan, shell, turn, until_approved, write
from agent_view.demo.stories import STORIES
from sessions.client import Options
from tests.support.model_server import ModelServer
from tests.support.project import eventually
from tests.support.scripts import Turn

ODD = "[/x] [b]list[int] \\[ $accent {0} 漢字 👩‍👩‍👧 e\u0301\u0301 \u202eשלום \u200b\x1b[2J\x07\t`a` **b"
_MINE = {"README.md": "My edit, not yet committed\n", "mine.txt": "My new file\n"}
_NEVER_FOUND = ("ssh", "gh", "claude", "codex", "gemini", "opencode", "npx")


def _asking(opening):
    files = {"[b]漢 字.txt": f"{ODD}\n" * 40, "long.py": "x" * 3000, "nul.bin": "\0", "a/b/-[x].md": "a\r\nb\r"}
    yield turn(f"# {ODD}\n\n| a | {ODD} |\n|-|-|\n| 1 |\n\n```[/]\n{ODD}", *map(write, files, files.values()))
    yield turn("", ask(ODD, [f"{number} {ODD}" for number in range(12)]))
    return ODD


def _planning(opening):
    yield from until_approved(ODD, plan(ODD, [ODD, "[/]"]))
    return ODD


def _approving(opening):
    yield turn(ODD, shell(f"printf '%s\\n' '{ODD}' >out.txt\ncat out.txt"), thinking=ODD)
    return ODD


def _in_my_way(opening):
    yield turn("", write("README.md", "Theirs"), write("mine.txt", "Theirs"))
    return "Wrote over the user's files"


def _conflicting(opening):
    yield turn("", write("shared.txt", "The task's"), edit("missing.txt", ODD, "b"))
    return "Wrote what the target has too"


def _story(play, **options):
    return Story(f"{play.__name__} {ODD}", Options(**{"permissions": "full", **options}), play)


ALL_STORIES = (
    *STORIES,
    _story(_asking, items=(ODD, "[/]")),
    _story(_planning, plan=True),
    _story(_approving, permissions="ask"),
    _story(_in_my_way, check="true"),
    _story(_conflicting, check=f"echo '{ODD}'", review=True),
    _story(own_task, max_steps=1),
)


class Stage:
    def __init__(self, client):
        self.client = client

    def git(self, *words):
        subprocess.run(["git", *words], cwd=self.client.folder, env=self.client.env, check=True, capture_output=True)

    def start(self, story):
        self.client.dispatch(story.prompt, story.options)

    def start_one_that_fails(self, server):
        with self.client.home.config_file.open("a") as config:
            config.write(f'\n[providers.refusing]\nbase_url = "{server.url}"\n')
        self.client.run(server.script(Turn(status=400, error=ODD)).prompt, Options(models=("refusing:any",)))

    def fill(self):
        self.git("init", "--bare", "../origin")
        self.git("remote", "add", "origin", "../origin")
        for story in ALL_STORIES[len(STORIES) :]:
            self.start(story)
        (self.client.folder / "shared.txt").write_text("The target's\n")
        self.git("add", "shared.txt")
        self.git("commit", "--message", "Get in a task's way")
        for name, text in _MINE.items():
            (self.client.folder / name).write_text(text)
        eventually(lambda: {"done", "needs_input", "failed"} <= {task.state for task in self.client.tasks()}, 240)

    def audit(self):
        for name, text in _MINE.items():
            assert (self.client.folder / name).read_text() == text, f"the user's {name} was changed"
        log = self.client.home.log.read_text(errors="replace")
        assert "Traceback" not in log, log


@contextlib.contextmanager
def staged():
    assert [name for _, name in socket.if_nameindex()] == ["lo"] and os.getppid() == 1, "run it by way of its test"
    assert not any(map(shutil.which, _NEVER_FOUND))
    usual = stage._environment
    harmless = {name: os.environ[name] for name in ("PATH", "TMPDIR", "SHELL", "EDITOR", "VISUAL", "BROWSER")}
    with (
        mock.patch.object(stage, "_environment", lambda scratch: usual(scratch) | harmless),
        mock.patch.object(model, "STORIES", ALL_STORIES),
        contextlib.closing(ModelServer()) as server,
        stage.staged_demo(pace=0.1) as client,
    ):
        filled = Stage(client)
        filled.start_one_that_fails(server)
        filled.fill()
        yield filled

"""Sets the demo up in a scratch folder, and leaves nothing of it behind."""

import contextlib
import os
import site
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import msgspec

from agent_view.demo.script import Story
from agent_view.demo.server import serving
from agent_view.demo.stories import STORIES
from sessions.client import AgentViewError, Client

_MODELS = {"scripted": 3.0, "scripted-small": 0.8, "scripted-large": 9.0}  # pretend dollars for a million tokens read
_GIT_CONFIG = "[user]\nname = Demo\nemail = demo@example.invalid\n"


@contextlib.contextmanager
def staged_demo(stories: Sequence[Story] = STORIES, *, pace: float = 1.0) -> Iterator[Client]:
    """A client of a scratch repository, with a task under way for each story. A `pace` of 0 streams without pauses."""
    with tempfile.TemporaryDirectory(prefix="agent-view-demo-") as scratch, serving(pace) as url:
        client = Client(Path(scratch, "shop"), _environment(Path(scratch)))
        _create_repository(client.folder, client.env)
        _configure(client.home.config_file, url)
        try:
            client.trust()
            _dispatch(client, stories)
            yield client
        finally:
            client.stop_supervisor()


def _environment(scratch: Path) -> dict[str, str]:
    """Of the user's variables only PATH is passed on, so no key or setting of theirs is in reach."""
    return {
        "PATH": os.pathsep.join([str(Path(sys.executable).resolve().parent), os.environ.get("PATH", os.defpath)]),
        "HOME": str(scratch / "user"),
        "AGENT_VIEW_HOME": str(scratch / "home"),
        "PYTHONUSERBASE": site.getuserbase(),  # where the supervisor finds its code after `pip install --user`
        "PYTHONUTF8": "1",
        "GIT_CONFIG_NOSYSTEM": "1",
        "NO_PROXY": "127.0.0.1",
    }


def _create_repository(folder: Path, env: dict[str, str]) -> None:
    _write(Path(env["HOME"], ".gitconfig"), _GIT_CONFIG)
    for path, text in tomllib.loads(files(__package__).joinpath("shop.toml").read_text("utf-8")).items():
        _write(folder / path, text)
    try:
        for command in ("init --initial-branch=main", "add --all", "commit --message=Start"):
            subprocess.run(["git", *command.split()], cwd=folder, env=env, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise AgentViewError("The demo could not make its repository. Install git 2.38 or later.") from error


def _configure(config_file: Path, url: str) -> None:
    # With cached tokens free, compacting never pays, and the stories rely on their whole conversation.
    models = (
        f'[models.{name}]\nprovider = "demo"\nwindow = 1_000_000\n'
        f"prices = {{ input = {price}, output = {price * 5}, cached = 0 }}\n"
        for name, price in _MODELS.items()
    )
    _write(config_file, "\n".join(['model = "scripted"', f'[providers.demo]\nbase_url = "{url}"', *models]))


def _dispatch(client: Client, stories: Sequence[Story]) -> None:
    unattended = "full" if client.settings().sandbox_problem else "sandbox"  # the stories' commands are harmless
    for story in stories:
        permissions = story.options.permissions or unattended
        client.dispatch(story.prompt, msgspec.structs.replace(story.options, permissions=permissions))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")

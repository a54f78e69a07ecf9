"""Handing the terminal to the user's editor or shell. Each function raises `AgentViewError` if it cannot."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from textual.app import App, SuspendNotSupported

from agent_view.editor import command_to_open
from agent_view.tui.support.toasts import tell
from sessions.errors import AgentViewError


def edit_text(app: App[Any], text: str, name: str = "message.md") -> str | None:
    """The text as the user saved it, or None if the editor was left with an error, as by Vim's `:cq`."""
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        file = Path(folder, name)
        file.write_text(text, encoding="utf-8")
        status = _hand_over(app, command_to_open(file), folder)
        return file.read_text(encoding="utf-8-sig", errors="replace") if status == 0 and file.exists() else None


def open_editor(app: App[Any], folder: str, path: str = ".", line: int | None = None) -> None:
    """Open `path`, which is relative to `folder`."""
    _hand_over(app, command_to_open(Path(folder, path), line), folder)


def open_shell(app: App[Any], folder: str) -> None:
    _hand_over(app, [os.environ.get("SHELL") or "sh"], folder, "Leave this shell to return to Agent View.")


def open_browser(app: App[Any], url: str) -> None:
    """Not by `webbrowser`, which may start one that takes the terminal. Over SSH, the copy is what helps."""
    app.copy_to_clipboard(url)
    command = [*shlex.split(os.environ.get("BROWSER") or ("open" if sys.platform == "darwin" else "xdg-open")), url]
    with contextlib.suppress(OSError):
        subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
    tell(app, f"Copied {url}")


def _hand_over(app: App[Any], command: list[str], folder: str, greeting: str = "") -> int:
    if not Path(folder).is_dir():
        raise AgentViewError(f"{folder} is not there. Continue the task to rebuild it.")
    try:
        with app.suspend():
            # Textual does not take the terminal back if an exception leaves this block.
            outcome = _run(command, folder, greeting)
    except SuspendNotSupported as error:
        raise AgentViewError("Other programs can be opened only when the dashboard runs in a terminal.") from error
    if isinstance(outcome, OSError):
        raise AgentViewError(f"Cannot run {command[0]}: {outcome.strerror}. Check $EDITOR and $SHELL.")
    return outcome


def _run(command: list[str], folder: str, greeting: str) -> int | OSError:
    try:
        if greeting:
            os.write(1, f"{greeting}\n".encode())
        return subprocess.run(command, cwd=folder).returncode
    except OSError as error:
        return error

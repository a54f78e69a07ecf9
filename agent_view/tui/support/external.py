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

from agent_view.editor import command_to_open, option_for_host
from agent_view.tui.support.toasts import tell
from sessions.errors import AgentViewError
from sessions.hosts import Host, ssh_command

_GREETING = "Leave this shell to return to Agent View."
_NO_FOLDER = 125
_NOT_RUN = (127, 255)  # by the shell there, and by ssh


def edit_text(app: App[Any], text: str, name: str = "message.md") -> str | None:
    """The text as the user saved it, or None if the editor was left with an error, as by Vim's `:cq`."""
    with tempfile.TemporaryDirectory(prefix="agent-view-") as folder:
        file = Path(folder, name)
        file.write_text(text, encoding="utf-8")
        status = _hand_over(app, command_to_open(file), folder)
        return file.read_text(encoding="utf-8-sig", errors="replace") if status == 0 and file.exists() else None


def open_editor(app: App[Any], folder: str, path: str = ".", line: int | None = None, *, host: Host | None) -> None:
    """Open `path`, which is relative to `folder`."""
    command = command_to_open(Path(folder, path), line)
    if not host:
        _hand_over(app, command, folder)
    elif option := option_for_host(host.destination):
        _hand_over(app, [command[0], *option, *command[1:]], "/")
    else:
        name, file = shlex.quote(Path(command[0]).name), shlex.quote(str(Path(folder, path)))
        same = f"command -v {name} >/dev/null && exec {name} {shlex.join(command[1:])}"
        _hand_over_to(app, host, folder, f"{same}; exec ${{VISUAL:-${{EDITOR:-vi}}}} {file}")


def open_shell(app: App[Any], folder: str, *, host: Host | None) -> None:
    if host:
        _hand_over_to(app, host, folder, '"${SHELL:-sh}" -l; true', _GREETING)
    else:
        _hand_over(app, [os.environ.get("SHELL") or "sh"], folder, _GREETING)


def open_browser(app: App[Any], url: str) -> None:
    """Not by `webbrowser`, which may start one that takes the terminal. Over SSH, the copy is what helps."""
    app.copy_to_clipboard(url)
    command = [*shlex.split(os.environ.get("BROWSER") or ("open" if sys.platform == "darwin" else "xdg-open")), url]
    with contextlib.suppress(OSError):
        subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
    tell(app, f"Copied {url}")


def _hand_over_to(app: App[Any], host: Host, folder: str, script: str, greeting: str = "") -> None:
    there = ssh_command(host.destination, f"cd {shlex.quote(folder)} || exit {_NO_FOLDER}; {script}", "-t")
    if (status := _hand_over(app, there, "/", greeting)) == _NO_FOLDER:
        raise AgentViewError(f"{folder} is not there on {host.destination}. Continue the task to rebuild it.")
    if status in _NOT_RUN:
        raise AgentViewError(f"That did not work. Run `ssh {shlex.quote(host.destination)}`, and go to {folder}.")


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

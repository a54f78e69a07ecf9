"""`Client.tasks` as JSON, for prompts and status bars that poll. Loading the client would double their wait."""

import contextlib
import json
import os
import sys
from pathlib import Path

from sessions.git_dirs import HOST_FILE, git_dir_of
from sessions.home import Home
from sessions.rpc import reaching
from sessions.version import __version__

_START, _END = b'{"result":', b"}\n"


def tasks_as_json(*, closed: bool, everywhere: bool) -> bytes | None:
    """None unless a supervisor of this machine is running and simply answers. All else is for the client."""
    with contextlib.suppress(OSError, UnicodeError):
        folder = Path.cwd()
        if (git_dir := git_dir_of(folder)) and (git_dir / HOST_FILE).exists():
            return None
        request = _request(folder, {"closed": closed, "everywhere": everywhere})
        if not (greeted := reaching.connect(Home.locate(os.environ))):
            return None
        with greeted.link as link, link.makefile("rb") as answers:
            if greeted.by_first_release:
                return None
            link.sendall(request)
            if (answer := answers.readline()).startswith(_START) and answer.endswith(_END):
                return answer[len(_START) : -len(_END)]
    return None


def _request(folder: Path, params: dict[str, bool]) -> bytes:
    """The fields of `messages.Request`."""
    install = {"version": __version__, "python": sys.executable, "code": reaching.CODE}
    request = {"method": "tasks", "params": params, "folder": str(folder), "env": dict(os.environ), **install}
    return json.dumps(request, ensure_ascii=False).encode() + b"\n"

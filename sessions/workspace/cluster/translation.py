"""Makes sense, on a worker, of the paths and variables that the supervisor's machine gave."""

import os
import re
from dataclasses import replace

from msgspec import structs

from sessions.config import SandboxConfig
from sessions.home import Home
from sessions.workspace.cluster.messages import Circumstances
from sessions.workspace.worktree.worktree import Worktree

# These say where things are on one machine, so a command gets the worker's. It gets nothing else of the worker's.
_OF_THE_MACHINE = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|HOSTNAME|(OLD)?PWD|DISPLAY|LD_LIBRARY_PATH|CUDA_VISIBLE_DEVICES"
    r"|(XDG|SSH|CONDA|DBUS)_\w+|(JAVA|CARGO|RUSTUP|PYTHON)_?HOME|GOROOT|GOPATH|PYENV_ROOT|NVM_\w+"
)
_END_OF_NAME = r"(?![\w.-])"


class Translation:
    def __init__(self, circumstances: Circumstances, mirror: Worktree) -> None:
        self._circumstances, self._mirror = circumstances, mirror
        outputs = bytes(mirror.home.outputs(mirror.task.id))
        self._places = {circumstances.worktree: bytes(mirror.path), circumstances.outputs: outputs}

    @property
    def worktree(self) -> Worktree:
        """The mirror, with the task's permissions, ports and environment."""
        given, mirror = self._circumstances, self._mirror
        checkout = re.compile(re.escape(os.fsdecode(given.checkout)) + _END_OF_NAME)
        env = {name: value for name, value in os.environ.items() if _OF_THE_MACHINE.fullmatch(name)}
        for name, value in ((os.fsdecode(name), os.fsdecode(value)) for name, value in given.env.items()):
            if not _OF_THE_MACHINE.fullmatch(name):
                env[name] = checkout.sub(lambda _: str(mirror.path), self.inward(value))
        task = structs.replace(mirror.task, permissions=given.permissions, port=given.port)
        return replace(mirror, task=task, gateway=replace(mirror.gateway, env=env))

    @property
    def sandbox(self) -> SandboxConfig:
        """It also hides the worker's other mirrors, and Ray's own files."""
        config, own = SandboxConfig.model_validate_json(self._circumstances.sandbox), Home.locate(os.environ)
        rays = (f"{os.environ.get('RAY_TMPDIR', '/tmp')}/ray", os.environ.get("RAY_AUTH_TOKEN_PATH"))
        hidden = (own.data, own.config_file, *rays, os.environ.get("RAY_TLS_SERVER_KEY"))
        return config.model_copy(update={"hidden": (*config.hidden, *map(str, filter(None, hidden)))})

    def inward(self, text: str) -> str:
        """The agent knows the worktree by its path at home."""
        places = {os.fsdecode(home): os.fsdecode(here) for home, here in self._places.items()}
        return re.sub(f"({'|'.join(map(re.escape, places))}){_END_OF_NAME}", lambda found: places[found[0]], text)

    def outward(self, printed: bytes) -> bytes:
        for home, here in self._places.items():
            printed = printed.replace(here, home)
        return printed

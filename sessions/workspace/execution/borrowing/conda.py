"""A thin virtual environment over conda's, so that a set-up's `pip install -e .` leaves the user's alone."""

import re
from pathlib import Path

from sessions.workspace.worktree import trash, venvs
from sessions.workspace.worktree.asking import ask
from sessions.workspace.worktree.worktree import Worktree


def layer_folder(worktree: Worktree) -> Path:
    return worktree.folder / "over-conda"


def make_layer(worktree: Worktree) -> None:
    """Afresh, since a confined agent may have written to the last one."""
    trash.delete(layer := layer_folder(worktree))
    programs = Path(worktree.gateway.env.get("CONDA_PREFIX", ""), "bin")
    if not programs.is_absolute():
        return
    env = {**worktree.gateway.env, "PATH": str(programs)}
    ask(worktree.folder, env, "python", "-I", "-m", "venv", "--system-site-packages", "--without-pip", str(layer))
    if not venvs.is_environment(layer):  # conda's has no Python
        return
    interpreter = re.compile(re.escape(bytes(programs / "python")) + rb"[\d.]*(?![\w.-])")
    for script in filter(venvs.is_script, programs.iterdir()):
        text, count = interpreter.subn(lambda _: bytes(layer / "bin/python"), script.read_bytes())
        if count and not (own := layer / "bin" / script.name).exists():
            own.write_bytes(text)
            own.chmod(0o755)


def filled_layer(worktree: Worktree) -> Path | None:
    layer = layer_folder(worktree)
    return layer if any(layer.glob("lib/*/site-packages/*")) else None

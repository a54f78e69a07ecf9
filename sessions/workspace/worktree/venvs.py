"""Virtual environments that run a task's code."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from sessions.workspace.worktree.asking import ask
from sessions.workspace.worktree.worktree import Worktree

_MODULE = "_agent_view_redirect"
_MAX_SCRIPT_BYTES = 200_000


def is_environment(folder: Path) -> bool:
    return os.access(folder / "pyvenv.cfg", os.F_OK)


def startup_folder(worktree: Worktree) -> Path:
    """For `PYTHONPATH`."""
    return worktree.folder / "startup"


def write_redirect(worktree: Worktree, file: Path) -> None:
    program = Path(__file__).with_name("redirect.py").read_text()
    arguments = (worktree.task.repo, str(worktree.path), [*worktree.provided.lent, str(worktree.folder)])
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{program}\n\nstart{arguments!a}\n")


def layer_over(source: Path, place: Path, worktree: Worktree) -> None:
    """Make an environment that has the packages of `source`, but takes whatever is installed into it for itself."""
    (place / "bin").mkdir(parents=True)
    for program in source.glob("bin/*"):
        if is_script(program):
            shutil.copy2(program, place / "bin")
        else:
            (place / "bin" / program.name).symlink_to(program)
    for packages in source.glob("lib/*/site-packages"):
        (own := place / packages.relative_to(source)).mkdir(parents=True)
        (own / "_agent_view_lent.pth").write_text(f"import site; site.addsitedir({str(packages)!a})\n")
    if (source / "lib64").is_symlink():
        (place / "lib64").symlink_to("lib")
    (place / ".gitignore").write_text("*\n")
    shutil.copyfile(source / "pyvenv.cfg", place / "pyvenv.cfg")
    repoint(source, place, worktree)


def repoint(source: Path, copy: Path, worktree: Worktree) -> None:
    """A copied environment still names the original in its scripts, and the checkout in its editable installs."""
    for script in filter(is_script, copy.glob("bin/*")):
        script.chmod(script.stat().st_mode | 0o200)
        script.write_bytes(script.read_bytes().replace(bytes(source), bytes(copy)))
    for packages in copy.glob("lib/*/site-packages"):
        write_redirect(worktree, packages / f"{_MODULE}.py")
        (packages / f"~{_MODULE}.pth").write_text(f"import {_MODULE}\n")  # read last, by its name


def poetry_environment(project: Path, env: Mapping[str, str]) -> Path | None:
    """Poetry keeps it in its cache, under a name that comes from the project's path."""
    answer = ask(project, env, "poetry", "env", "info", "--path") if (project / "poetry.lock").exists() else None
    folder = Path((answer or "").strip())
    return folder if folder.is_absolute() and is_environment(folder) else None


def is_script(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_SCRIPT_BYTES:
        return False
    return b"\0" not in path.read_bytes()

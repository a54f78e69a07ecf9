"""Making the repository's place on the host."""

import shutil
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.hosting.errands import Prepare, Prepared
from sessions.hosting.habits import habits_of
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import git_problem, locate

_ANOTHER = "Name another folder with --path."


def prepare(errand: Prepare, home: Home, env: dict[str, str]) -> Prepared:
    if problem := git_problem(env):
        raise AgentViewError(problem)
    if errand.lfs and not shutil.which("git-lfs"):
        raise AgentViewError("The repository uses Git LFS, and git-lfs was not found. Install it.")
    path = (Path.home() / Path(errand.path).expanduser()).resolve()
    git = Git(path, env)
    if not (path / ".git").exists():
        _create(git, errand)
    if (checkout := locate(git)).commit is None:
        git("symbolic-ref", "HEAD", "refs/heads/agent-view-unborn")  # so that the first branch is checked out whole
    elif not any(git.resolve(*(f"{root}^{{commit}}" for root in errand.roots))):
        raise AgentViewError(f"{path} holds another repository. {_ANOTHER}")
    _claim(checkout.git_dir / "agent-view-owner", errand, path)
    if errand.lfs and not git.attempt("config", "filter.lfs.clean").out:
        git("lfs", "install", "--local")
    if took_config := bool(errand.config) and not home.config_file.exists():
        home.config_file.parent.mkdir(parents=True, exist_ok=True)
        home.config_file.write_text(errand.config, encoding="utf-8")
    return Prepared(path=str(path), habits=habits_of(git), config_file=str(home.config_file), took_config=took_config)


def _claim(mark: Path, errand: Prepare, path: Path) -> None:
    """Two clones that shared one place would get each other's commits."""
    if not mark.exists():
        mark.write_text(errand.owner)
    elif (owner := mark.read_text()) != errand.owner and not errand.may_share:
        raise AgentViewError(
            f"{path} serves another clone, {owner}. {_ANOTHER} To share its tasks and commits, name that one."
        )


def _create(git: Git, errand: Prepare) -> None:
    path = git.folder
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AgentViewError(f"Cannot make {path}: {error.strerror}. {_ANOTHER}") from None
    if any(path.iterdir()):
        raise AgentViewError(f"{path} is neither empty nor a git checkout. {_ANOTHER}")
    git("init", "--quiet", f"--object-format={errand.object_format}")
    for name, value in errand.settings.items():
        git("config", "--", name, value)

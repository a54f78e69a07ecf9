"""A worktree's submodules. Their repositories live in its own folder of the git directory, and go when it goes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sessions.workspace.git.gateway import SUBMODULE_MODE, Git
from sessions.workspace.worktree.worktree import Worktree


@dataclass(frozen=True)
class Submodule:
    name: str
    folder: Path
    commit: str  # the one that its parent's index names
    users_copy: Path  # its git directory in the user's checkout, which may not exist

    @property
    def present(self) -> bool:
        return (self.folder / ".git").exists()


def follow(worktree: Worktree) -> list[str]:
    """Check out the submodules. Returns those that were left alone, since the user has not checked them out either."""
    users = worktree.gateway.at(worktree.checkout)
    unwanted = [
        str(module.folder.relative_to(worktree.checkout))
        for module in _everywhere(users, worktree.git_dir)
        if not module.present and not (worktree.twin(module.folder) / ".git").exists()
    ]
    _initialise(worktree.git.at(worktree.path), worktree.git_dir, {worktree.path / name for name in unwanted})
    return [name for name in unwanted if (worktree.path / name).is_dir()]


def _everywhere(git: Git, git_dir: Path) -> Iterator[Submodule]:
    for module in _declared(git, git_dir):
        yield module
        if module.present:
            yield from _everywhere(git.at(module.folder), module.users_copy)


def _initialise(git: Git, git_dir: Path, unwanted: set[Path]) -> None:
    """Unlike `--init`, this writes nothing to the repository's config."""
    for module in _declared(git, git_dir):
        if module.folder in unwanted:
            continue
        active = git.using("submodule.active=.", f"submodule.{module.name}.active=true", GIT_LITERAL_PATHSPECS="1")
        update = ("submodule", "update", "--quiet", "--checkout", "--", str(module.folder.relative_to(git.folder)))
        if not module.present and _has(git, module, module.commit):
            # The user's copy needs no network, and has the commits that they have not pushed.
            active.using(f"submodule.{module.name}.url={module.users_copy}", "protocol.file.allow=always")(*update)
            if origin := _users_git(git, module).attempt("config", "remote.origin.url").out.strip():
                git.at(module.folder)("config", "remote.origin.url", origin)
        else:
            active(*update)
        _initialise(git.at(module.folder), module.users_copy, unwanted)


def checked_out(git: Git, git_dir: Path) -> Iterator[Submodule]:
    """At every depth."""
    return (module for module in _everywhere(git, git_dir) if module.present)


def links(git: Git) -> list[str]:
    """The paths at which the index has a link to a commit, whether or not `.gitmodules` declares them."""
    return [entry.partition("\t")[2] for entry in git.paths("ls-files", "--stage") if entry.startswith(SUBMODULE_MODE)]


def strays(git: Git, git_dir: Path, base: str) -> list[str]:
    """The repositories that `git add` has put in the index since `base`, and that are no submodules."""
    words = git.paths("diff-index", "--cached", "--diff-filter=AT", "--ignore-submodules=none", base, "--")
    added = [path for how, path in zip(words[::2], words[1::2], strict=True) if how.split()[1] == SUBMODULE_MODE]
    declared = {module.folder for module in _declared(git, git_dir)} if added else set()
    return [path for path in added if git.folder / path not in declared and (git.folder / path / ".git").exists()]


def has_unique_commits(git: Git, module: Submodule) -> bool:
    unpushed = git.at(module.folder)("rev-list", "--all", "--not", "--remotes", "--tags").split()
    return not all(_has(git, module, commit) for commit in unpushed)


def has_edits(git: Git, module: Submodule) -> bool:
    return bool(git.at(module.folder)("status", "--porcelain", "--untracked-files=normal"))


def _declared(git: Git, git_dir: Path) -> Iterator[Submodule]:
    if not (git.folder / ".gitmodules").is_file():
        return
    listed = git.attempt("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$").out
    for entry in listed.split("\0")[:-1]:
        key, _, path = entry.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        staged = git.attempt("ls-files", "--stage", "--", f":(literal){path}").out.split()
        if staged[:1] == [SUBMODULE_MODE] and ".." not in Path(name).parts and not Path(name).is_absolute():
            yield Submodule(name, git.folder / path, staged[1], git_dir / "modules" / name)


def _has(git: Git, module: Submodule, commit: str) -> bool:
    return module.users_copy.is_dir() and _users_git(git, module).attempt("cat-file", "-e", commit).status == 0


def _users_git(git: Git, module: Submodule) -> Git:
    copy = module.users_copy
    return git.at(copy).using(GIT_DIR=copy, GIT_WORK_TREE=copy)  # its own work tree may be gone

"""The task's files that no commit would hold, and keeping them away from the check. Everything here blocks."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sessions.workspace import removal, snapshots, sources, submodules, trash
from sessions.workspace.worktree import Worktree


class LeftOut(NamedTuple):
    files: list[str]  # all of them; a repository inside the worktree ends in a slash
    work: list[str]  # those that look like a part of the task's work, and submodules with edits


def find(worktree: Worktree, written: Mapping[str, float]) -> LeftOut:
    """`written` has the paths that the agent wrote to by name, each with the time by which it had done so."""
    generated = set(worktree.provided.generated)
    outside = outside_git(worktree, written)
    by_agent = {
        path for path in outside & written.keys() if path not in generated or _as_at(worktree, path, written[path])
    }
    # What the checkout has too is a part of how the user's machine is set up.
    by_tools = {path for path in outside - by_agent - generated if not os.path.lexists(worktree.checkout / path)}
    unnamed = list(filter(sources.is_source, by_tools))
    compiled = set(map(sources.stem, worktree.git.paths("ls-files"))) - {"index", "__init__"} if unnamed else set()
    work = [
        *(path for path in by_agent if sources.is_source(path) or _is_script(worktree.path / path)),
        *(path for path in unnamed if not (path.endswith("js") and sources.stem(path) in compiled | {"index"})),
        *(path for path in by_tools if path.endswith("/")),
    ]
    modules = submodules.checked_out(worktree.git, worktree.git_dir)
    work += [str(one.folder.relative_to(worktree.path)) for one in modules if submodules.has_edits(worktree.git, one)]
    return LeftOut(sorted(by_agent | by_tools), sorted(work))


def outside_git(worktree: Worktree, named: Mapping[str, float] | None = None) -> set[str]:
    """Ignored files and inner repositories. Caches are passed over, and so is build output unless it is `named`."""
    git, private = snapshots.private_index(worktree), set(worktree.provided.private)
    others = ("ls-files", "--others", "--exclude-standard")
    ignored = git.paths(*others, "--ignored", "--directory")
    found = {path for path in git.paths(*others) if path.endswith("/")}
    found |= {path for entry in ignored for path in _files(worktree.path, entry.rstrip("/"), private)}
    folders = tuple(entry for entry in ignored if entry.endswith("/"))
    for path in named or ():
        above = (worktree.path / folder for folder in Path(path).parents[:-1])
        if path.startswith(folders) and path not in private and not any(map(trash.is_cache, above)):
            found |= {path} if (worktree.path / path).is_file() else set()
    return found


def note_generated(worktree: Worktree, before: set[str]) -> None:
    """After a set-up or a check: what it made is no work of the task's."""
    if new := outside_git(worktree) - before:
        worktree.provide(generated=sorted({*worktree.provided.generated, *new}))


def set_aside(worktree: Worktree, paths: list[str]) -> None:
    """They wait where the next round looks for files to bring back, so a crash loses none."""
    trash.move(
        worktree.path, worktree.trash / removal.KEPT, trash.present(worktree.path, (p.rstrip("/") for p in paths))
    )


def bring_back(worktree: Worktree) -> None:
    trash.put_back(worktree.trash / removal.KEPT, worktree.path)


def _files(root: Path, name: str, private: set[str]) -> Iterator[str]:
    path = root / name
    if name in private:
        return
    if path.is_symlink() or not path.is_dir():
        yield name
    elif trash.is_cache(path) or sources.is_output_folder(path.name) or not os.access(path, os.R_OK | os.X_OK):
        return
    elif (path / ".git").exists():
        yield f"{name}/"
    else:
        for inner in path.iterdir():
            yield from _files(root, f"{name}/{inner.name}", private)


def _as_at(worktree: Worktree, path: str, time: float) -> bool:
    """Whether nothing has written to the file since."""
    return (worktree.path / path).lstat().st_mtime <= time


def _is_script(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"

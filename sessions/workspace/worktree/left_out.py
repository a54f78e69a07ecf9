"""The task's files that no commit would hold, and keeping them away from the check. Everything here blocks."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from sessions.workspace.git import diffs, sources
from sessions.workspace.worktree import removal, submodules, trash
from sessions.workspace.worktree.unversioned import folder_stamp, scan, stamp
from sessions.workspace.worktree.worktree import Worktree

Stamps = dict[str, str]  # by path; a folder's ends in a slash


class LeftOut(NamedTuple):
    files: list[str]  # those that the check must do without; a repository inside the worktree ends in a slash
    work: list[str]  # what looks like a part of the task's work, whether or not it can be moved


def find(worktree: Worktree, written: Mapping[str, float]) -> LeftOut:
    """`written` has the paths that the agent wrote to by name, each with the time by which it had done so."""
    generated, checked = worktree.provided.generated, worktree.provided.checked
    outside, made = scan(worktree, written).files, generated.keys() | checked.keys()
    by_agent = {path for path in outside & written.keys() if path not in made or _as_at(worktree, path, written[path])}
    # What the checkout has too is a part of how the user's machine is set up.
    users = {path for path in outside - by_agent - made if os.path.lexists(worktree.checkout / path)}
    by_tools = outside - by_agent - made - users
    stale = {path for path in outside & checked.keys() if stamp(worktree.path / path) != checked[path]}
    given = (users | _source_files(generated)) - by_agent
    altered = [path for path in given if _is_altered(worktree, path, generated.get(path))]
    work = [
        *(path for path in by_agent if sources.is_source(path) or _is_script(worktree.path / path)),
        *_not_compiled(worktree, [*filter(sources.is_source, by_tools), *_not_regenerated(worktree, altered)]),
        *(path for path in by_tools if path.endswith("/")),
    ]
    modules = submodules.checked_out(worktree.git, worktree.git_dir)
    work += [str(one.folder.relative_to(worktree.path)) for one in modules if submodules.has_edits(worktree.git, one)]
    return LeftOut(sorted(by_agent | by_tools | stale), sorted(work))


def agents_output(worktree: Worktree) -> list[str]:
    """The output folders whose source is not all the set-up's or the check's."""
    provided = worktree.provided
    folders = scan(worktree).outputs - provided.generated.keys()
    return sorted(
        path for path in folders if folder_stamp(worktree.path / path) not in ("", provided.checked.get(path))
    )


def stamps(worktree: Worktree) -> Stamps:
    """Take them before a set-up or a check."""
    found, generated = scan(worktree), worktree.provided.generated
    files = found.files | _source_files(generated)
    folders = {path: folder_stamp(worktree.path / path) for path in found.outputs - generated.keys()}
    return {path: stamp(worktree.path / path) for path in files} | {path: now for path, now in folders.items() if now}


def note_generated(worktree: Worktree, before: Stamps) -> None:
    """After a set-up: what it wrote is no work of the task's."""
    provided, new = worktree.provided, _written_since(worktree, before)
    checked = {path: was for path, was in provided.checked.items() if path not in new}
    worktree.provide(generated=provided.generated | new, checked=checked)


def note_checked(worktree: Worktree, before: Stamps) -> None:
    """After a check. A folder does not become the check's because it added to what the agent had put there."""
    provided, new = worktree.provided, _written_since(worktree, before)
    agents = {path for path, was in before.items() if path.endswith("/") and was != provided.checked.get(path)}
    again = {path: now for path, now in new.items() if path in provided.generated}
    own = {path: now for path, now in new.items() if path not in again and path not in agents}
    worktree.provide(generated=provided.generated | again, checked=provided.checked | own)


def set_aside(worktree: Worktree, paths: list[str]) -> None:
    """They wait where the next round looks for files to bring back, so a crash loses none."""
    trash.move(
        worktree.path, worktree.trash / removal.KEPT, trash.present(worktree.path, (p.rstrip("/") for p in paths))
    )


def bring_back(worktree: Worktree) -> None:
    trash.put_back(worktree.trash / removal.KEPT, worktree.path)


def _source_files(stamped: Stamps) -> set[str]:
    return {path for path, was in stamped.items() if was and not path.endswith("/")}


def _written_since(worktree: Worktree, before: Stamps) -> Stamps:
    return {path: now for path, now in stamps(worktree).items() if now != before.get(path)}


def _is_altered(worktree: Worktree, path: str, given: str | None) -> bool:
    """Whether it is source that is neither as the task was given it nor as the user has it."""
    now = stamp(worktree.path / path)
    return now not in ("", given) and now != stamp(worktree.checkout / path)


def _not_regenerated(worktree: Worktree, paths: list[str]) -> list[str]:
    task = worktree.task
    changes = diffs.changes(worktree.repository, task.base, task.tree) if paths and task.tree else ()
    return [path for path in paths if not sources.is_made_from(path, (change.path for change in changes))]


def _not_compiled(worktree: Worktree, paths: list[str]) -> Iterable[str]:
    stems = set(map(sources.stem, worktree.git.paths("ls-files"))) | {"index"} if paths else set()
    return (path for path in paths if not (path.endswith("js") and sources.stem(path) in stems))


def _as_at(worktree: Worktree, path: str, time: float) -> bool:
    """Whether nothing has written to the file since."""
    return (worktree.path / path).lstat().st_mtime <= time


def _is_script(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"

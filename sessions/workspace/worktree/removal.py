"""Taking a task's worktree and branch away. Whatever its latest snapshot lacks goes to the trash first."""

import time
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.workspace.git.gateway import SUBMODULE_MODE, Git
from sessions.workspace.git.repository import checked_out_at
from sessions.workspace.worktree import heads, holds, hooks, snapshots, submodules, trash
from sessions.workspace.worktree.locks import clear_stale_locks, one_at_a_time
from sessions.workspace.worktree.worktree import Worktree

KEPT = "files"  # the part of a task's trash that goes back into its next worktree


def remove(worktree: Worktree) -> None:
    """Call this after a snapshot. A worktree that is locked, or has a mount in it, is refused untouched."""
    _require_free(worktree)
    if not worktree.repository_has(worktree.task.base):  # the folder is all that is left of the work
        trash.move(worktree.path, worktree.trash / KEPT, ["."])
        return
    head, tree = snapshots.last_saved(worktree)
    if worktree.task.tree is not None or head != worktree.task.base:
        snapshots.keep(worktree, tree, head=head)  # the branch may have gained commits while it had no worktree
    hooks.mend(worktree)
    remove_folder(worktree, tree)
    remove_branch(worktree)
    trash.delete(worktree.folder / "index")


def remove_folder(worktree: Worktree, saved_tree: str) -> None:
    _require_free(worktree)
    if worktree.stage != "disposable":
        _rescue(worktree, saved_tree)
        worktree.reach("disposable")
    delete_files(worktree)
    unfinished = worktree.git_dir / "worktrees" / worktree.path.name
    if admin := worktree.admin or (None if (unfinished / "gitdir").exists() else unfinished):
        with one_at_a_time(worktree):
            trash.delete(admin / "gitdir")  # from here on, git overlooks the rest
            trash.delete(admin)
    worktree.reach("idle")  # an editor may yet save a file there


def delete_files(worktree: Worktree) -> None:
    """It saves nothing."""
    try:
        trash.delete(worktree.path)
    except PermissionError:  # a container, say, has left files that belong to root
        trash.move(worktree.path, worktree.trash / f"undeletable-{time.time_ns()}", ["."])


def remove_branch(worktree: Worktree) -> None:
    """Only if it is ours. One that the user has checked out, or is rebasing, becomes theirs."""
    git = worktree.repository
    owned, tip = git.resolve(worktree.owner_ref, worktree.branch_ref)
    if owned:
        clear_stale_locks(worktree)
        unused = tip and not _is_branch_in_use(worktree)
        deletions = f"delete {worktree.branch_ref} {tip}\n" if unused else ""
        git.using("core.packedRefsTimeout=10000")(
            "update-ref", "--stdin", stdin=f"{deletions}delete {worktree.owner_ref}\n"
        )


def make_way(worktree: Worktree, tree: str) -> Path | None:
    """Keep what waits in the trash from overwriting files of the tree. Returns where any such files went."""
    kept, aside = worktree.trash / KEPT, worktree.trash / f"superseded-{time.time_ns()}"
    entries = worktree.repository.paths("ls-tree", "-r", tree) if kept.exists() else []
    tracked = (entry.partition("\t")[2] for entry in entries if not entry.startswith(SUBMODULE_MODE))
    trash.move(kept, aside, trash.present(kept, tracked))
    return aside if aside.exists() else None


def leftovers(worktree: Worktree, saved_tree: str) -> tuple[list[str], list[str]]:
    """The paths that the saved tree lacks or has otherwise: those worth keeping, and the caches."""
    if worktree.stage == "disposable" or not worktree.path.is_dir():
        return [], []
    git = snapshots.private_index(worktree) if worktree.intact else _index_of(worktree, saved_tree)
    git("read-tree", "--reset", saved_tree)
    modules = [module.folder for module in submodules.checked_out(git, worktree.git_dir)] if worktree.intact else []
    paths = _unsaved(git, modules)
    for folder in modules:
        inside = git.at(folder)
        staged = inside.paths("diff-index", "--cached", "--name-only", "--ignore-submodules", "HEAD")
        paths += [f"{folder.relative_to(worktree.path)}/{path}" for path in _unsaved(inside, modules) + staged]
    present = trash.present(worktree.path, paths)
    places = (worktree.twin(Path(name)) for name in worktree.provided.lent)
    mount_points = {place for place in places if not trash.is_filled(place)}
    present = [path for path in present if worktree.path / path not in mount_points]
    caches = {path for path in present if trash.is_cache(worktree.path / path)}
    return [path for path in present if path not in caches], sorted(caches)


def _require_free(worktree: Worktree) -> None:
    if hold := holds.on(worktree):
        raise AgentViewError(hold)


def _is_branch_in_use(worktree: Worktree) -> bool:
    git_dir, branch = worktree.git_dir, worktree.task.branch
    if not heads.may_be_on(git_dir, worktree.branch_ref):
        return False
    return bool(checked_out_at(worktree.repository, branch) or heads.detour_from(git_dir, branch))


def _unsaved(git: Git, modules: list[Path]) -> list[str]:
    entries = [entry.partition("\t") for entry in git.paths("ls-files", "-v", "--stage")]
    # Git does not look at files that are marked assume-unchanged or skip-worktree.
    hidden = [path for how, _, path in entries if how[0] != "H"]
    # Nor does it look under a link to a commit. Unless that is a submodule which can be asked, all of it is kept.
    unasked = (path for how, _, path in entries if how[2:8] == SUBMODULE_MODE and git.folder / path not in modules)
    hidden += [path for path in unasked if trash.is_filled(git.folder / path)]
    return git.paths("ls-files", "--others", "--directory", "--modified") + hidden


def _index_of(worktree: Worktree, tree: str) -> Git:
    folder = worktree.folder / "index"
    trash.delete(folder)
    folder.mkdir()
    return worktree.git.using("core.splitIndex=false", GIT_INDEX_FILE=folder / tree)


def _rescue(worktree: Worktree, saved_tree: str) -> None:
    keep_modules = not worktree.intact or obstacle(worktree)
    trash.move(worktree.path, worktree.trash / KEPT, leftovers(worktree, saved_tree)[0])
    repositories = worktree.trash / f"repositories-{time.time_ns()}"
    if keep_modules and (admin := worktree.admin):
        trash.move(admin, repositories, ["modules"])
    if Path(worktree.path, ".git").is_dir():
        trash.move(worktree.path, repositories, [".git"])


def obstacle(worktree: Worktree, *, merging: bool = False) -> str | None:
    """What a snapshot cannot save. Edits in a submodule can go to the trash, but a merge would land without them.

    A lock or a mount keeps the worktree in place, which is no reason not to merge.
    """
    if not merging and (hold := holds.on(worktree)):
        return hold
    for module in submodules.checked_out(worktree.git, worktree.git_dir) if worktree.intact else ():
        if submodules.has_unique_commits(worktree.git, module):
            return f"The submodule at {module.folder} has commits that exist nowhere else. Push them first."
        if merging and submodules.has_edits(worktree.git, module):
            return f"The submodule at {module.folder} has uncommitted changes. Commit and push them, or undo them."
    return None

"""Returning a worktree's files and branch to a checkpoint."""

from sessions.events import Checkpoint
from sessions.workspace.worktree import mount_points, snapshots, submodules, trash
from sessions.workspace.worktree.worktree import Worktree


def head_at(checkpoint: Checkpoint) -> str:
    """What HEAD was. A task's start is its base commit itself; any other checkpoint is a snapshot."""
    return checkpoint.commit if checkpoint.commit == checkpoint.base else f"{checkpoint.commit}^"


def put_back(worktree: Worktree, target: Checkpoint, undo: Checkpoint) -> None:
    """`undo` has just been taken, so the only files at risk are ignored ones.

    Those that the target has too, or does not ignore, wait in the trash for a rewind to `undo`.
    """
    git, aside = snapshots.private_index(worktree), worktree.trash / f"checkpoint-{undo.number}"
    waiting = worktree.trash / f"checkpoint-{target.number}"
    new = ("--diff-filter=AT", "--ignore-submodules=none")  # a file that replaces a submodule deletes all of it
    returning = git.paths("diff-tree", "-r", "--name-only", *new, undo.tree, target.tree) + trash.files_in(waiting)
    if mount_points.inside(worktree.path):  # git would delete across them
        changing = git.paths("diff-tree", "-r", "--name-only", undo.tree, target.tree)
        mount_points.require_clear(worktree.path, changing + returning)
    trash.move(worktree.path, aside, trash.present(worktree.path, returning))
    git("read-tree", "--reset", "-u", target.tree)
    exposed = git.paths("ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
    trash.move(worktree.path, aside, mount_points.clear_among(worktree.path, exposed))
    trash.put_back(waiting, worktree.path)

    head, tip = git.resolve(head_at(target), worktree.branch_ref)
    snapshots.move_branch(worktree, head or target.base, tip)
    snapshots.commit_work(worktree, target.tree, f"{worktree.task.title}\n\nAs at checkpoint {target.number}.")
    snapshots.keep(worktree, target.tree)
    submodules.follow(worktree)

"""What a worker is told of a worktree, and which worktrees it cannot stand in for. Everything here blocks."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from sessions.config import SandboxConfig
from sessions.errors import AgentViewError
from sessions.text import listing, well_formed
from sessions.workspace.cluster.access import RAY_PREFIX
from sessions.workspace.cluster.messages import Circumstances, Lineage
from sessions.workspace.execution.sandbox.view import View
from sessions.workspace.git.gateway import Git, GitError
from sessions.workspace.git.trees import differences
from sessions.workspace.worktree import snapshots, submodules
from sessions.workspace.worktree.worktree import Worktree

_MOST_NAMED = 200  # paths on one command line


def require_portable(git: Git, git_dir: Path) -> None:
    """A worker has a tree's own bytes and no more. With these, they are not the files that a check is meant for."""
    features: dict[str, Callable[[], object]] = {
        "submodules": lambda: any(submodules.checked_out(git, git_dir)),
        "Git LFS": lambda: git.paths("ls-files", "--", ":(attr:filter=lfs)"),
        "git-crypt": lambda: git.paths("ls-files", "--", ":(attr:filter=git-crypt)"),
        "a sparse checkout": lambda: git.attempt("config", "--type=bool", "core.sparseCheckout").out.strip() == "true",
    }
    for name, is_used in features.items():
        if is_used():
            raise AgentViewError(
                f"This repository uses {name}, which a worker of the cluster would lack. Start the task without --on."
            )


def require_no_key(git: Git, keys: Sequence[str], tree: str, since: str | None = None) -> None:
    """A tree goes whole or not at all. `since` is one that is known to hold none."""
    if not keys or tree == since:
        return
    paths = [one.path for one in differences(git, since, tree) if not one.deletes] if since else None
    if paths == []:
        return
    named = [f":(literal){path}" for path in paths] if paths and len(paths) <= _MOST_NAMED else []
    found = git.attempt("grep", "-z", "-l", "-a", "-F", "-f", "-", tree, "--", *named, stdin="\n".join(keys))
    if found.status > 1:
        raise GitError("grep", found)
    if files := [well_formed(name.partition(":")[2]) for name in found.out.split("\0")[:-1]]:
        raise AgentViewError(
            f"A model's key is in {listing(files, 5)}, which git does not ignore, and no worker may get one. "
            "Take it out of the task's files and commits, or start the task without --on."
        )


def lineage_of(worktree: Worktree) -> Lineage:
    head, ref = worktree.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    rules = snapshots.ignore_rules(worktree)
    with contextlib.suppress(OSError):
        rules += b"\n" + (worktree.git_dir / "info/exclude").read_bytes()
    return Lineage(head, ref, worktree.task.base, rules, list(map(os.fsencode, worktree.provided.private)))


def circumstances_of(worktree: Worktree, sandbox: SandboxConfig) -> Circumstances:
    """This machine may be a worker too, so its own files are hidden by name. Ray's token stays with the driver."""
    task, home = worktree.task, worktree.home
    checkout = [worktree.checkout] if View(worktree, sandbox).checkout_can_go else []
    ours = (home.data, home.worktrees, home.config_file, home.socket.parent, *checkout)
    hidden = [path if path.startswith("~") else str(worktree.checkout / path) for path in sandbox.hidden]
    env = {name: value for name, value in worktree.gateway.env.items() if not name.startswith(RAY_PREFIX)}
    return Circumstances(
        permissions=task.permissions,
        sandbox=sandbox.model_copy(update={"hidden": (*hidden, *map(str, ours))}).model_dump_json(),
        env={os.fsencode(name): os.fsencode(value) for name, value in env.items()},
        port=task.port,
        checkout=bytes(worktree.checkout),
        worktree=bytes(worktree.path),
        outputs=bytes(home.outputs(task.id)),
    )

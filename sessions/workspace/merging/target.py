"""The branch that a task lands on, and the only code that moves it or touches the user's checkout."""

import contextlib
import itertools
import os
import tempfile
import time
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.text import listing
from sessions.workspace.git.gateway import Git, GitError, Result
from sessions.workspace.git.refs import clear_table_lock, has_reftable
from sessions.workspace.git.repository import checked_out_at, is_ancestor
from sessions.workspace.merging import files, guard
from sessions.workspace.merging.threeway import tip_of
from sessions.workspace.worktree.heads import detour_from
from sessions.workspace.worktree.locks import git_runs_in
from sessions.workspace.worktree.worktree import Worktree

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
}
_IN_REFTABLE = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
_LOCK_WAITS = (0.1, 0.3, 1.0)  # an editor's `git status` holds the index for a moment
_SWITCH_SECONDS = 5
_CLOCK_SLACK = 2  # seconds by which a file system may round times down


class TargetMovedError(Exception):
    """The branch is no longer at the commit that the merge was made for."""


class Target:
    def __init__(self, git: Git, repo: Path, git_dir: Path, branch: str, home: Home) -> None:
        self.branch, self._repo, self._git_dir, self._ref = branch, repo, git_dir, f"refs/heads/{branch}"
        self._git, self._state = git.at(git_dir).without_hooks().using(GIT_DIR=git_dir), home.state

    @classmethod
    def of(cls, worktree: Worktree, branch: str) -> "Target":
        return cls(worktree.gateway, Path(worktree.task.repo), worktree.git_dir, branch, worktree.home)

    def tip(self) -> str:
        if tip := tip_of(self._git, self.branch):
            return tip
        raise AgentViewError(f"There is no branch '{self.branch}'. Name a local branch with --into.")

    def checkout(self) -> Git | None:
        """Git in the folder where the branch is checked out, if there is one."""
        origin = self._git.at(self._repo)  # git lists the wrong folder for a submodule or a separate git directory
        if (self._repo / ".git").exists() and origin.attempt("symbolic-ref", "HEAD").out.strip() == self._ref:
            return origin
        folder = checked_out_at(self._git, self.branch)
        if folder and not (folder / ".git").exists():
            raise AgentViewError(
                f"{self.branch} is checked out in {folder}, which cannot be reached. Bring that folder back, or "
                "forget it with `git worktree prune`."
            )
        return self._git.at(folder) if folder else None

    def require_idle(self) -> None:
        """Refuse if the user is in the middle of a git operation on this branch."""
        self._require_idle(self.checkout())

    def require_room(self, before: str, after: str) -> None:
        """Refuse if moving from `before` to `after` would overwrite anything that is not committed."""
        _require_room(self.checkout(), before, after)

    def move(self, before: str, after: str, reason: str) -> None:
        """Move ref, index and files together, or none of them, whatever the user's own git does meanwhile."""
        for wait in (*_LOCK_WAITS, None):
            checkout = self.checkout()
            self._require_idle(checkout)
            self._require_at(before)
            _require_room(checkout, before, after)
            if checkout:
                result = self._move_with_files(checkout, before, after, reason)
            else:
                result = self._move_alone(before, after, reason)
            if result is None:
                return
            self._require_at(before)
            if wait is None or not (guard.objected(result) or "index.lock" in result.err):
                self.require_idle()  # these say it better than git, if they are the cause
                self.require_room(before, after)
                raise GitError("merge", result)
            time.sleep(wait)

    def has_moved(self, before: str, after: str) -> bool:
        tip = self.tip()
        if is_ancestor(self._git, before, after):
            return is_ancestor(self._git, after, tip)
        if tip == after or is_ancestor(self._git, before, tip):
            return tip == after
        # Only the reflog tells a step back and a new commit from an amended one, which still has the work.
        return (after, before) in itertools.pairwise(self._git("rev-list", "--walk-reflogs", self._ref, "--").split())

    def settle(self, before: str, after: str, since: float) -> bool:
        """After a crash during `move`: whether it was made. If not, whatever part of it was made is undone."""
        checkout = self.checkout()
        self._clear_locks(checkout or self._git, since)
        if self.has_moved(before, after):
            return True
        if checkout and self.tip() == before:
            if (lock := files.git_path(checkout, "index.lock")).exists():
                raise AgentViewError(f"A merge was cut short, and {lock} is held. See `git status` in that checkout.")
            files.take_back(checkout, before, after)
        return False

    def is_private(self, before: str, after: str) -> bool:
        """Whether the commits up to `after` are the branch's last, and no other branch, tag or remote has any."""
        if self.tip() != after:
            return False
        first = self._git("rev-list", "--first-parent", f"{before}..{after}").split()[-1]
        places = ("refs/heads", "refs/remotes", "refs/tags")
        return self._git("for-each-ref", "--format=%(refname)", "--contains", first, *places) == self._ref

    def _move_with_files(self, checkout: Git, before: str, after: str, reason: str) -> Result | None:
        """Returns git's failure, once whatever it had written is put back."""
        if forward := is_ancestor(checkout, before, after):
            # The branch's `mergeOptions` could turn this into a squash.
            how = ("--config-env", f"branch.{self.branch}.mergeOptions=AGENT_VIEW_NOTHING", "merge", "--ff-only")
            command = [*how, "--no-autostash", "--no-verify-signatures", "--no-stat"]
        else:
            command = ["checkout", "--no-track", "-B", self.branch]
        env = {"GIT_REFLOG_ACTION": reason, "AGENT_VIEW_NOTHING": ""}
        git, began = guard.guarded(checkout, self._state, self.branch, before), self._now(checkout)
        # Quiet and without the user's hooks, git writes to no pipe, so it finishes even if the supervisor is killed.
        result = git.attempt(*command, "--quiet", "--no-overwrite-ignore", after, env=env)
        if not result.status:
            return None
        if "index.lock" in result.err or "'ORIG_HEAD'" in result.err:  # both come before any file
            return result
        if not guard.objected(result) and self.has_moved(before, after):
            return None
        # Past ORIG_HEAD, a merge is known to have started from `before`. Anything else started from whatever HEAD was.
        known = forward and checkout.resolve("HEAD")[0]
        files.take_back(checkout, before if known else files.head_of(checkout), after, began)
        return None if self.tip() == after else result

    def _move_alone(self, before: str, after: str, reason: str) -> Result | None:
        git = guard.guarded(self._git, self._state, self.branch, None)
        if (result := git.attempt("update-ref", "-m", reason, self._ref, after, before)).status:
            return result
        # A `git switch` reads the branch first and sets HEAD last, so one may have been under way all along.
        self._await_switches()
        if (checkout := self.checkout()) and self.tip() == after and files.lag(checkout, before, after):
            began = self._now(checkout)
            try:
                require_clear(checkout, files.in_the_way(checkout, before, after))
                checkout.attempt("update-index", "-q", "--refresh")
                checkout("read-tree", "-m", "-u", before, after)
            except AgentViewError:
                self._git("update-ref", "-m", f"{reason}: put back", self._ref, before, after)
                files.take_back(checkout, before, after, began)
                raise
        return None

    def _await_switches(self) -> None:
        deadline = time.monotonic() + _SWITCH_SECONDS
        locks = [folder / name for folder in self._admin_folders() for name in ("index.lock", "HEAD.lock")]
        while any(lock.exists() for lock in locks) and time.monotonic() < deadline:
            time.sleep(0.05)

    def _now(self, checkout: Git) -> int:
        """By the clock of the checkout's file system, which may be coarser than ours, or another machine's."""
        same_disk = self._git_dir.stat().st_dev == checkout.folder.stat().st_dev
        with tempfile.TemporaryFile(dir=self._git_dir if same_disk else checkout.folder) as file:
            return os.fstat(file.fileno()).st_ctime_ns

    def _require_idle(self, checkout: Git | None) -> None:
        if operation := detour_from(self._git_dir, self.branch) or (checkout and operation_in(checkout)):
            raise AgentViewError(
                f"The checkout of {self.branch} is in the middle of a {operation}. Finish or abort it, then try again."
            )

    def _clear_locks(self, git: Git, since: float) -> None:
        """Remove the locks that our git left when it was killed."""
        names = ["index", "HEAD", "ORIG_HEAD", self._ref]
        if has_reftable(self._git_dir):
            names = ["index"]
            for folder in {self._git_dir, Path(git("rev-parse", "--absolute-git-dir"))}:
                clear_table_lock(folder)
        for name in names:
            lock = files.git_path(git, f"{name}.lock")
            with contextlib.suppress(FileNotFoundError):
                if lock.stat().st_mtime >= since - _CLOCK_SLACK and not git_runs_in(git.folder):
                    lock.unlink()

    def _require_at(self, commit: str) -> None:
        if self.tip() != commit:
            raise TargetMovedError

    def _admin_folders(self) -> list[Path]:
        return [self._git_dir, *self._git_dir.glob("worktrees/*")]


def operation_in(git: Git) -> str | None:
    """The git operation that was begun in this folder and is not finished."""
    folder = Path(git("rev-parse", "--absolute-git-dir"))
    found = {name for name in _OPERATIONS if (folder / name).exists()}
    if has_reftable(folder):
        found.update(itertools.compress(_IN_REFTABLE, git.resolve(*_IN_REFTABLE)))
    return next((operation for name, operation in _OPERATIONS.items() if name in found), None)


def _require_room(checkout: Git | None, before: str, after: str) -> None:
    if checkout:
        require_clear(checkout, files.overlap(checkout, before, after))


def require_clear(checkout: Git, paths: list[str]) -> None:
    if paths:
        raise AgentViewError(
            f"That would overwrite uncommitted work in {checkout.folder}: {listing(paths)}. "
            "Commit it or move it aside, then try again."
        )

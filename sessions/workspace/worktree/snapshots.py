"""A worktree's files as trees and commits. A private index keeps snapshots out of the way of the agent's git.

A snapshot's commit has the worktree's HEAD as its first parent. Its other parents only keep objects alive.
"""

import codecs
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from sessions.workspace.git.gateway import Git, GitError
from sessions.workspace.git.refs import has_reftable
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.worktree import flags, moves, provided, submodules, trash, untouched
from sessions.workspace.worktree.locks import clear_stale_locks
from sessions.workspace.worktree.worktree import Worktree

SUBJECT = "Checkpoint of task "
IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Agent View"), ("EMAIL", "agent-view@localhost"))
}
_UNDER_WAY = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "rebase-apply", "rebase-merge", "sequencer")
_UNDER_WAY_REFS = ("AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")  # no files, with a reftable
_NEVER_ADDED = b"__pycache__/\n/node_modules/\n/.venv/\n"  # even where the repository forgets to ignore them
_ADDED = re.compile(r"^add '(.*)'$", re.MULTILINE)
_NESTED = re.compile(r"^warning: adding embedded git repository: (.*)$", re.MULTILINE)
_UNREADABLE = re.compile(r"^error: (?:unable to index file )?'(.*?)/?'(?: does not have a commit.*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Scan:
    tree: str
    left_out: tuple[str, ...] = ()  # repositories inside the worktree, and files that cannot be read


def scan(worktree: Worktree) -> Scan:
    """Write every file that is not ignored into a tree."""
    git = private_index(worktree)
    added, complaints = _add_all(git)
    if ".gitignore'\n" in added:  # an index never lets go of a file by itself, even once it is ignored
        git = private_index(worktree, afresh=True)
        added, complaints = _add_all(git)
    if nested := _NESTED.findall(complaints):  # a link to a commit that no clone could fetch
        git("update-index", "--force-remove", "--", *nested)
    if paths := _ADDED.findall(added):
        _withhold(git, worktree, paths)
        untouched.restore(git, worktree, paths)
    return Scan(git("write-tree"), tuple(sorted({*nested, *_UNREADABLE.findall(complaints)})))


def _add_all(git: Git) -> tuple[str, str]:
    for _ in range(3):  # git gives up when a file vanishes under it
        result = git.attempt("add", "--all", "--sparse", "--verbose", "--ignore-errors")
        if result.status in (0, 1):
            return result.out, result.err
    raise GitError("add", result)


def private_index(worktree: Worktree, *, afresh: bool = False) -> Git:
    """Git on a copy of the worktree's index. The copy is kept, with what it has hashed, until the original changes."""
    original = Path(worktree.git.variables["GIT_DIR"], "index")
    if not original.exists():
        worktree.git("read-tree", "HEAD")
    found = original.stat()
    record = worktree.folder / provided.FILE_NAME
    copy = (
        worktree.folder
        / "index"
        / f"{found.st_ino}-{found.st_mtime_ns}-{record.exists() and record.stat().st_mtime_ns}"
    )
    ignore, flagged = copy.with_name("ignore"), copy.with_name("flagged")
    if afresh or not copy.exists():
        trash.delete(copy.parent)
        copy.parent.mkdir()
        ignore.write_bytes(_NEVER_ADDED + _users_ignore_rules(worktree.git) + _rules_for(worktree.provided.private))
        # With its time, by which git tells the entries that it cannot trust.
        draft = Path(shutil.copy2(original, copy.with_suffix(".new")))
        git = worktree.git.using("core.splitIndex=false", GIT_INDEX_FILE=draft)
        if strays := submodules.strays(git, worktree.git_dir, worktree.task.base):
            git("update-index", "--force-remove", "--", *strays)  # so that a scan finds and reports them
        _withhold(git, worktree, git.paths("ls-files") if worktree.provided.private else [])
        # Without the record, nothing tells which files the set-up hid.
        flagged.write_bytes(os.fsencode("\0".join(flags.flagged(git) if record.exists() else [])))
        draft.replace(copy)
    copy.with_suffix(".lock").unlink(missing_ok=True)
    git = worktree.git.using("core.splitIndex=false", f"core.excludesFile={ignore}", GIT_INDEX_FILE=copy)
    if names := os.fsdecode(flagged.read_bytes()):
        flags.reveal_edited(git, worktree, names.split("\0"))
    return git


def ignore_rules(worktree: Worktree) -> bytes:
    """Those that a scan adds to the repository's own."""
    return Path(private_index(worktree).variables["GIT_INDEX_FILE"]).with_name("ignore").read_bytes()


def _rules_for(paths: list[str]) -> bytes:
    escaped = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in paths if "\n" not in path)
    return os.fsencode("".join(f"\n/{path}" for path in escaped))


def _withhold(git: Git, worktree: Worktree, paths: list[str]) -> None:
    """What came from the checkout stays out, whatever becomes of the ignore rules, unless the base tracks it."""
    if found := _private_among(worktree, paths):
        git("update-index", "--force-remove", "-z", "--stdin", stdin="".join(f"{path}\0" for path in found))


def _private_among(worktree: Worktree, paths: list[str]) -> list[str]:
    private = set(worktree.provided.private)
    folders = tuple(f"{path}/" for path in private)
    found = [path for path in paths if "\n" not in path and (path in private or path.startswith(folders))]
    in_base = worktree.repository.resolve(*(f"{worktree.task.base}:{path}" for path in found)) if found else []
    return [path for path, tracked in zip(found, in_base, strict=True) if not tracked]


def _users_ignore_rules(git: Git) -> bytes:
    """Git reads a single such file, so ours has to repeat them."""
    usual = f"{git.env.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
    path = git.folder / git("config", "--type=path", f"--default={usual}", "core.excludesFile")
    return path.read_bytes().removeprefix(codecs.BOM_UTF8) if path.is_file() else b""


def keep(worktree: Worktree, tree: str, *, head: str | None = None, also: str | None = None) -> str:
    """Make the tree the task's latest snapshot, and return its commit."""
    ref, git = worktree.saved_ref, worktree.repository
    names = (head or "HEAD", worktree.branch_ref, ref, f"{ref}^{{tree}}", f"{ref}^")
    head, tip, last, last_tree, last_head = (git if head else worktree.git).resolve(*names)
    head = head or tip or worktree.task.base
    if last and (last_tree, last_head) == (tree, head) and tip in (head, None):
        return last
    commit = commit_of(worktree, tree, [head, tip, worktree.task.base, last, also])
    git("update-ref", ref, commit)
    return commit


def commit_of(worktree: Worktree, tree: str, parents: list[str | None]) -> str:
    return _commit(worktree.repository.using(**IDENTITY), tree, parents, f"{SUBJECT}{worktree.task.id}")


def last_saved(worktree: Worktree) -> tuple[str, str]:
    """The HEAD and the tree from which a worktree that is gone can be made again."""
    git, ref, branch, base = worktree.repository, worktree.saved_ref, worktree.branch_ref, worktree.task.base
    names = (worktree.owner_ref, branch, f"{branch}^{{tree}}", ref, f"{ref}^", f"{ref}^{{tree}}", f"{base}^{{tree}}")
    owned, tip, tip_tree, last, last_head, last_tree, base_tree = git.resolve(*names)
    if owned and tip and tip_tree and tip != (last_head or base) and not is_ancestor(git, tip, last or base):
        return tip, tip_tree  # someone has committed to the branch since
    return last_head or base, last_tree or base_tree or base


def commit_work(worktree: Worktree, tree: str, message: str) -> str | None:
    """Leave the worktree on the task's branch, with the tree committed and every commit of the agent's behind it.

    Returns the commit, if one had to be made.
    """
    git = worktree.git
    head, tip, merging, head_tree = git.resolve("HEAD", worktree.branch_ref, "MERGE_HEAD", "HEAD^{tree}")
    parents = list(dict.fromkeys(filter(None, (tip, head, merging)))) or [worktree.task.base]
    if _holds_private_files(worktree, parents):
        parents = [worktree.task.base]
    if len(parents) > 1:
        independent = git("merge-base", "--independent", *parents).split()
        parents = [parent for parent in parents if parent in independent]
    if parents == [head]:
        committed = head_tree == tree
    else:
        committed = len(parents) == 1 and git.resolve(f"{parents[0]}^{{tree}}") == [tree]
    made = None if committed else commit_as_user(git, tree, parents, message)
    move_branch(worktree, made or parents[0], tip)
    return made


def commit_as_user(git: Git, tree: str, parents: list[str], message: str) -> str:
    try:
        return _commit(git.using("user.useConfigOnly=true"), tree, [*parents], message)
    except GitError:  # the user has no name or no address
        return _commit(git.using(**IDENTITY), tree, [*parents], message)


def _holds_private_files(worktree: Worktree, heads: list[str]) -> bool:
    """Such commits of the agent's must not be published or landed, so its work becomes one commit."""
    if not worktree.provided.private:
        return False
    log = ("--format=", "--name-only", "--no-renames", "--diff-filter=A", *heads, f"^{worktree.task.base}")
    return bool(_private_among(worktree, worktree.repository.paths("log", *log)))


def move_branch(worktree: Worktree, commit: str, expected: str | None) -> None:
    """Point the branch, HEAD and the index at the commit, and end any merge or rebase. No file is touched."""
    worktree.require_branch_free()
    clear_stale_locks(worktree)
    git = worktree.git
    flags.reveal_edited(git, worktree, flags.flagged(git))  # git would refuse to update their entries
    git("read-tree", "--reset", commit)
    if commit != expected:
        git("update-ref", "-m", "agent-view", worktree.branch_ref, commit, expected or "")
    if not (worktree.intact and moves.is_in_place(worktree)):
        git("symbolic-ref", "HEAD", worktree.branch_ref)
    if has_reftable(worktree.git_dir):
        git("update-ref", "--no-deref", "--stdin", stdin="".join(f"delete {name}\n" for name in _UNDER_WAY_REFS))
    for name in (*_UNDER_WAY, *_UNDER_WAY_REFS):
        trash.delete(Path(git.variables["GIT_DIR"], name))


def _commit(git: Git, tree: str, parents: list[str | None], message: str) -> str:
    options = [word for parent in dict.fromkeys(parents) if parent for word in ("-p", parent)]
    text = message.replace("\0", "").strip()
    return git.using("i18n.commitEncoding=UTF-8")("commit-tree", "--no-gpg-sign", *options, tree, stdin=f"{text}\n")

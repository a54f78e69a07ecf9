"""A checkout that exists only while a landing's commits are made, so that hooks never work on anyone's files."""

import os
import shutil
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.git.trees import differences
from sessions.workspace.merging import likeness
from sessions.workspace.merging.commit_rules import CommitRules
from sessions.workspace.merging.plan import CommitDraft
from sessions.workspace.worktree import git_crypt, trash
from sessions.workspace.worktree.locks import one_at_a_time
from sessions.workspace.worktree.worktree import Worktree


class Scratch:
    """It is named after the task `owner`, and used for the task of `worktree`."""

    def __init__(self, worktree: Worktree, owner: str) -> None:
        self._worktree, folder = worktree, worktree.home.task_folder(owner) / f"landing-{owner}"
        self._admin = worktree.git_dir / f"agent-view-landing-{owner}"  # here, `includeIf "gitdir:..."` matches it
        self.git = worktree.repository.at(folder).using(GIT_DIR=self._admin, GIT_WORK_TREE=folder)

    def create(self, rules: CommitRules, branch: str) -> None:
        self.remove()
        self.git.folder.mkdir(parents=True)
        (self.git.folder / ".git").write_bytes(b"gitdir: %s\n" % self._admin)
        likeness.make(self.git, self._worktree.git_dir, rules, branch)
        if keys := git_crypt.keys(self._worktree):
            git_crypt.share(keys, self.git)

    def start_at(self, parent: str) -> None:
        self.git("update-ref", "HEAD", parent)

    def stage(self, draft: CommitDraft, with_files: bool) -> list[str]:
        """Get the draft ready, and return the options with which `git commit` makes it."""
        if with_files:
            self.git("clean", "--quiet", "-ffdx")  # what the last task was lent, and what its hooks left
        self.git("read-tree", "--reset", *(["-u"] if with_files else []), draft.tree)
        if draft.second_parent:
            (self._admin / "MERGE_HEAD").write_text(f"{draft.second_parent}\n")
            (self._admin / "MERGE_MODE").write_text("no-ff")
        if with_files:
            self._link_dependencies()
        message = self._admin / "LANDING_MESSAGE"
        message.write_bytes(os.fsencode(draft.message))
        return [f"--file={message}"]

    def keep_fixes(self, draft: CommitDraft, earlier: str) -> str | None:
        """After a hook has failed, stage what it did to the draft's own files, as the user would before another try.

        Returns the tree of all the files, or None if they are still those of the tree `earlier`, or if the hook has
        thrown work away, which is no fix.
        """
        git = self.git
        git("read-tree", "--reset", draft.tree)
        git("add", "--update")
        if (files := git("write-tree")) == git("rev-parse", f"{earlier}^{{tree}}"):
            return None
        own = {change.path for change in differences(git, "HEAD", draft.tree)}
        fixes = differences(git, draft.tree, files)
        if any(fix.path in own and fix.deletes for fix in fixes):
            return None
        others = "".join(f"{fix.old_mode} {fix.old_id}\t{fix.path}\0" for fix in fixes if fix.path not in own)
        git("update-index", "-z", "--index-info", stdin=others)
        return files if git("write-tree") != git("rev-parse", "HEAD^{tree}") else None

    def last_commit(self, parent: str) -> str:
        commit = self.git("rev-parse", "HEAD")
        if commit == parent or not is_ancestor(self.git, parent, commit):
            raise AgentViewError("A hook took the new commit away, or rewrote those below it. Mend that hook.")
        return commit

    def remove(self) -> None:
        if (linked := self._worktree.git_dir / "worktrees" / self.git.folder.name).exists():  # an earlier release's
            with one_at_a_time(self._worktree):
                trash.delete(linked / "gitdir")  # first, so that git never lists half a worktree
                trash.delete(linked)
        trash.delete(self._admin)
        trash.delete(self.git.folder)

    def _link_dependencies(self) -> None:
        """Hooks run linters from `node_modules` or `.venv`, which the task has or borrows."""
        worktree = self._worktree
        if not worktree.intact:
            return
        ignored = worktree.git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        sources = {name: worktree.path / name for name in ignored}
        for folder in map(Path, worktree.provided.lent):
            if folder.is_relative_to(worktree.checkout) and folder.is_dir():
                own = worktree.twin(folder)
                sources[f"{folder.relative_to(worktree.checkout)}/"] = own if trash.is_filled(own) else folder
        for name, source in sources.items():
            place = self.git.folder.resolve() / name
            if os.path.lexists(place) or not place.parent.is_dir() or place.parent.resolve() != place.parent:
                continue
            if name.endswith("/"):  # a link to a folder would not match a pattern such as `node_modules/`
                place.mkdir()
                for entry in source.iterdir():
                    _borrow(entry, place / entry.name)
            else:
                _borrow(source, place)


def _borrow(source: Path, place: Path) -> None:
    if source.name == ".gitignore":  # git reads none through a link, and `.venv` has one that ignores it
        shutil.copyfile(source, place)
    else:
        place.symlink_to(source)

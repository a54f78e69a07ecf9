"""Making a spare that git does not list, and taking it away."""

import re
import shutil
from pathlib import Path

from sessions.task import Task
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.refs import has_reftable
from sessions.workspace.worktree import git_crypt, hooks, includes, removal, submodules, trash
from sessions.workspace.worktree.worktree import Worktree, points_to

ID_PREFIX = "spare-"
_ADMINS = "agent-view-spares"
_OUTLAST_A_BUILD = ("stage", "worktree.lock")


class SpareWorktree(Worktree):
    """Its HEAD and index lie beside git's own `worktrees` folder, where git neither lists nor prunes them."""

    @property
    def admin(self) -> Path:
        return admin_of(self)

    @property
    def intact(self) -> bool:
        return super().intact and (self.admin / "HEAD").exists()


def admin_of(spare: Worktree) -> Path:
    return spare.git_dir / _ADMINS / spare.task.id


def repointed(text: str, task: Task, spare: Task) -> str:
    """With the spare's path for the task's own, even where that is written from `~` or a variable."""
    own, other = Path(task.worktree), Path(spare.worktree)
    old, new = (f"/{own.name}", f"/{other.name}") if own.parent == other.parent else (str(own), str(other))
    return re.sub(rf"{re.escape(old)}(?![\w.-])", lambda _: new, text)


def build(spare: Worktree, commit: str) -> None:
    """As a task's worktree is made. Call `clear` first."""
    _register(spare, commit)
    if keys := git_crypt.keys(spare):
        git_crypt.share(keys, spare.gateway.at(spare.path))
    check_out(spare.git.using("checkout.workers=0"), commit)
    hooks.after_checkout(spare, commit)
    submodules.follow(spare)
    includes.copy_included(spare)


def check_out(git: Git, commit: str) -> None:
    """Whatever is in the way is overwritten."""
    git.using("core.logAllRefUpdates=false")("update-ref", "--no-deref", "HEAD", commit)
    git("read-tree", "--reset", "-u", commit)


def fill_in_sparse(spare: Worktree) -> None:
    """A task has the files that it wrote outside the user's sparse patterns, so its check must have them too."""
    if not (admin_of(spare) / "info/sparse-checkout").exists() or not (users := spare.users_git.resolve("HEAD")[0]):
        return
    changed = set(spare.git.paths("diff-tree", "-r", "--no-renames", "--name-only", users, "HEAD"))
    skipped = (entry[2:] for entry in spare.git.paths("ls-files", "-t") if entry[0] == "S")
    if listed := "".join(f"{path}\0" for path in skipped if path in changed):
        spare.git("checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin", stdin=listed)


def hold(spare: Worktree, commit: str) -> None:
    """`git gc` does not know of the spare's HEAD."""
    spare.repository("update-ref", spare.saved_ref, commit)


def let_go(spare: Worktree) -> None:
    refs = (spare.saved_ref, spare.branch_ref)
    spare.repository.attempt("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs))


def attach(spare: Worktree) -> None:
    """Put it on a branch, until `let_go`."""
    spare.git("update-ref", spare.branch_ref, "HEAD")
    spare.git.using("core.logAllRefUpdates=false")("symbolic-ref", "HEAD", spare.branch_ref)


def clear(spare: Worktree) -> None:
    """Nothing in a spare is worth saving."""
    spare.reach("disposable")
    if spare.git_dir.is_dir():
        hooks.mend(spare)
    removal.delete_files(spare)
    trash.delete(admin_of(spare))
    for entry in spare.folder.iterdir():
        if entry.name not in _OUTLAST_A_BUILD:
            trash.delete(entry)


def users_settings(spare: Worktree) -> dict[str, Path]:
    """The files that `git worktree add` would copy from the checkout, by their names in a git directory."""
    own = points_to(spare.checkout / ".git") or spare.git_dir
    return {name: own / name for name in ("info/sparse-checkout", "config.worktree") if (own / name).is_file()}


def _register(spare: Worktree, commit: str) -> None:
    """By hand, since `git worktree add` would have it listed for a moment."""
    admin = admin_of(spare)
    _forget_orphans(admin.parent)
    spare.path.mkdir(parents=True)
    (spare.path / ".git").write_bytes(b"gitdir: %s\n" % admin)
    admin.parent.mkdir(exist_ok=True)
    (admin / "info").mkdir(parents=True)
    (admin / "gitdir").write_bytes(b"%s\n" % (spare.path / ".git"))
    (admin / "commondir").write_text("../..\n")
    if has_reftable(spare.git_dir):
        (admin / "reftable").mkdir()
        (admin / "HEAD").write_text("ref: refs/heads/.invalid\n")
    else:
        (admin / "HEAD").write_text(f"{commit}\n")
    for name, file in users_settings(spare).items():
        shutil.copyfile(file, admin / name)
    if (config := admin / "config.worktree").exists():
        for setting in ("core.bare", "core.worktree"):  # the second would lead to the user's files
            spare.repository.attempt("config", f"--file={config}", "--unset-all", setting)


def _forget_orphans(admins: Path) -> None:
    """They came along when the repository was moved or copied, or their home was deleted."""
    for admin in admins.glob(f"{ID_PREFIX}*"):
        link = points_to(admin / "gitdir")
        if link and link.name == ".git" and points_to(link) != admin.resolve():
            shutil.rmtree(admin, ignore_errors=True)  # another spare's build may be at it too

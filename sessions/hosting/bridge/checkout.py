"""The repository on the host, whose checkout follows the user's. Work that someone did in it is never overwritten."""

import threading
from collections.abc import Iterable
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.home import Home
from sessions.hosting import errands
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, locate
from sessions.workspace.git.trees import differences
from sessions.workspace.merging.target import Target, TargetMovedError

CheckoutErrand = (
    errands.MoveBranch
    | errands.DropBranch
    | errands.Resemble
    | errands.CheckOutSubmodules
    | errands.HandOver
    | errands.MeasureLargeFiles
)

_changing = threading.Lock()
_DELETED = b"\0"  # stands for no file


class HostsCheckout:
    def __init__(self, path: Path, home: Home, env: dict[str, str]) -> None:
        if not (path / ".git").exists():
            raise AgentViewError(f"{path} is gone. Run `agent-view host remove`, then add the host again.")
        self._git, self._home = Git(path, env).without_hooks(), home
        self._checkout = locate(self._git)
        # What was last put in the place of each of the user's uncommitted files, to tell it from work done here.
        self._copies = self._checkout.git_dir / "agent-view-uncommitted"

    def standing(self, branches: tuple[str, ...], key_variables: tuple[str, ...]) -> errands.HostsBranches:
        shape = "--format=%(refname:lstrip=2) %(objectname) %(if)%(worktreepath)%(then)out%(end)"
        lines = self._git("for-each-ref", shape, *(HEADS + name for name in branches)).splitlines() if branches else []
        found = [words for words in map(str.split, lines) if words[0] in branches]
        tips = {name: tip for name, tip, *_ in found}
        of_tasks = tuple(name for name, _, *out in found if out and name != self._checkout.branch)
        head = self._checkout.commit and (self._checkout.branch or self._checkout.commit)
        return errands.HostsBranches(head=head, tips=tips, of_tasks=of_tasks, key_variables=key_variables)

    def run(self, errand: CheckoutErrand) -> object:
        with _changing:
            match errand:
                case errands.MoveBranch(_, branch, before, after):
                    self._move(branch, before, after)
                case errands.DropBranch(_, branch, commit):
                    if branch == self._checkout.branch:
                        self._git("checkout", "--quiet", "--detach")
                    self._git("update-ref", "-d", HEADS + branch, commit)
                case errands.Resemble(_, branch, commit, files):
                    self._switch(branch, commit)
                    self._put(files)
                case errands.CheckOutSubmodules(_, submodules):
                    self._git("submodule", "update", "--init", "--recursive", "--", *submodules)
                case errands.HandOver(_, file):
                    return self._hand_over(file)
                case errands.MeasureLargeFiles(_, names):
                    objects = self._checkout.git_dir / "lfs/objects"
                    return {name: (objects / name).stat().st_size for name in names if (objects / name).is_file()}
        return None

    def _move(self, branch: str, before: str | None, after: str) -> None:
        reason = "agent-view: from the user's checkout"
        if before is None:
            self._git("update-ref", "-m", reason, HEADS + branch, after, "")
            return
        if branch == self._checkout.branch:
            self._lift(change.path for change in differences(self._git, before, after))
        try:
            Target(self._git, self._checkout.root, self._checkout.git_dir, branch, self._home).move(
                before, after, reason
            )
        except TargetMovedError:
            raise AgentViewError(f"{branch} moved just now. Try again.") from None

    def _switch(self, branch: str | None, commit: str) -> None:
        now = self._checkout
        if now.commit and (now.branch or now.commit) == (branch or commit):
            return
        if now.commit:
            self._lift(
                change.path for change in differences(self._git, now.commit, HEADS + branch if branch else commit)
            )
        self._git("checkout", "--quiet", "--no-overwrite-ignore", *([branch] if branch else ["--detach", commit]), "--")

    def _put(self, files: dict[str, bytes | None]) -> None:
        self._lift(name for name in self._put_before() if name not in files)
        for name, given in files.items():
            file, content = self._checkout.root / name, _DELETED if given is None else given
            if _content(file) not in (content, self._copy(name)) and self._is_edited(name):
                raise AgentViewError(f"{file} has uncommitted changes that are not yours. Move it aside.")
            self._keep_copy(name, content)
            if given is None:
                file.unlink(missing_ok=True)
            elif _content(file) != given:
                (draft := self._copies / ".draft").write_bytes(given)
                draft.replace(file)  # a task may be reading it

    def _lift(self, names: Iterable[str]) -> None:
        """Take our own copies away again."""
        for name in set(names) & set(self._put_before()):
            if _content(file := self._checkout.root / name) == self._copy(name):
                if self._git.resolve(f"HEAD:{name}")[0]:
                    self._git("checkout", "--quiet", "HEAD", "--", name)
                else:
                    file.unlink(missing_ok=True)
            (self._copies / f"copy{name}").unlink()

    def _hand_over(self, name: str) -> bytes:
        content = (file := self._checkout.root / name).read_bytes()
        if "/" in name:
            file.unlink()  # or it would be in the way of the commit that adds it
        else:
            self._keep_copy(name, content)
        return content

    def _is_edited(self, name: str) -> bool:
        return bool(self._git("status", "--porcelain", "--ignored", "--untracked-files=all", "--", name))

    def _put_before(self) -> list[str]:
        return [copy.name.removeprefix("copy") for copy in self._copies.glob("copy*")]

    def _copy(self, name: str) -> bytes | None:
        return copy.read_bytes() if (copy := self._copies / f"copy{name}").exists() else None

    def _keep_copy(self, name: str, content: bytes) -> None:
        self._copies.mkdir(exist_ok=True)
        (self._copies / f"copy{name}").write_bytes(content)


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else _DELETED

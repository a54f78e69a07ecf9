"""Where a task's branch is pushed, and which repository its pull request is opened in."""

import re
import shutil
import subprocess
from dataclasses import dataclass

from sessions.errors import AgentViewError
from sessions.text import listing, one_line
from sessions.workspace.git.gateway import Git

_URL = re.compile(
    r"(?:(?P<web>https?://)|ssh://|git://|(?=[^/]+:[^/]))(?:[^@/]+@)?(?P<host>\w[\w.-]*)(?::\d+/|[:/])"
    r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Destination:
    remote: str  # takes the branch
    branch: str  # its name there
    base_remote: str  # has the target. It is another for a fork.
    repository: str | None  # the base remote's HOST/OWNER/NAME, if its address tells
    fork_owner: str | None


def destination(git: Git, branch: str, target: str | None, named: str | None) -> Destination:
    """It blocks."""
    remotes = git("remote").split()
    remote = _push_remote(git, remotes, target, named)
    base_remote = _base_remote(git, remotes, target, remote)
    repository, pushed_to = (
        _repository(git, base_remote),
        _repository(git, remote, "--push") or _repository(git, remote),
    )
    if pushed_to and repository and pushed_to.lower() != repository.lower():
        if pushed_to.partition("/")[0] == repository.partition("/")[0]:
            return Destination(remote, branch, base_remote, repository, pushed_to.split("/")[1])
        return Destination(remote, branch, remote, pushed_to, None)  # no pull request leads from one host to another
    return Destination(remote, branch, base_remote, repository, None)


def _push_remote(git: Git, remotes: list[str], target: str | None, named: str | None) -> str:
    """As git would choose for a push of the target, but for the fork of an `upstream`."""
    if not remotes:
        raise AgentViewError("The repository has no remote. Add one with `git remote add`, or merge the task here.")
    chosen = (_setting(git, f"branch.{target}.pushRemote"), _setting(git, "remote.pushDefault"))
    tracked = _setting(git, f"branch.{target}.remote")
    usual = (*chosen, "origin" if tracked == "upstream" else tracked, tracked, "origin", *remotes[: len(remotes) == 1])
    if found := next((remote for remote in ((named,) if named else usual) if remote in remotes), None):
        return found
    problem = f"There is no remote '{one_line(named)}'" if named else "The repository has several remotes"
    raise AgentViewError(f"{problem}. Name one of: {listing(remotes)}.")


def _base_remote(git: Git, remotes: list[str], target: str | None, pushed_to: str) -> str:
    """What `gh repo set-default` chose, or else the one that the target follows, or else as gh would choose."""
    default = (remote for remote in remotes if _setting(git, f"remote.{remote}.gh-resolved") == "base")
    tracked = _setting(git, f"branch.{target}.remote")
    others = (remote for remote in (tracked, "upstream") if remote in remotes and remote != pushed_to)
    return next((remote for remote in (*default, *others) if _repository(git, remote)), pushed_to)


def _repository(git: Git, remote: str, *options: str) -> str | None:
    """An `insteadOf` rule may turn a short name into the address, or the address into a mirror's folder."""
    urls = (git("remote", "get-url", *options, "--", remote), "" if options else _setting(git, f"remote.{remote}.url"))
    if not (found := next(filter(None, map(_URL.fullmatch, urls)), None)):
        return None
    host = found["host"] if found["web"] else _ssh_host(git, found["host"])
    return f"{host.lower().removeprefix('ssh.').removeprefix('www.')}/{found['name']}"


def _ssh_host(git: Git, alias: str) -> str:
    """People with two accounts give a host a second name in `~/.ssh/config`. `-G` only reads that file."""
    if not (ssh := shutil.which("ssh", path=git.env.get("PATH"))):
        return alias
    asked = subprocess.run([ssh, "-G", alias], env=git.env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    found = re.search(rb"^hostname (\S+)$", asked.stdout, re.MULTILINE)
    return found[1].decode(errors="replace") if found else alias


def _setting(git: Git, key: str) -> str:
    return git.attempt("config", key).out.strip()

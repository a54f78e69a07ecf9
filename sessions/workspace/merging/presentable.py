"""A task's commits, made fit to push: those that end a round must hold nothing that a later one took out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import is_ancestor
from sessions.workspace.git.trees import differences, tree_with

_FIELDS = ("%H", "%T", "%P", "%an", "%ae", "%aI", "%B")


@dataclass(frozen=True)
class LoggedCommit:
    id: str
    tree: str
    parents: tuple[str, ...]
    authorship: dict[str, str]
    message: str
    ours: bool = False


def presentable(
    git: Git, head: str, known: Sequence[str], is_ours: Callable[[LoggedCommit], bool], message: str | None
) -> str:
    """A commit with the files of `head`. It is `head` itself unless a commit of ours is in the way, or unsigned.

    Commits behind those that are `known` stay as they are. `message` is for one of ours that stands for several, and
    gives the others their subject, since the task may have been renamed.
    """
    logged = [replace(commit, ours=is_ours(commit)) for commit in _first_parents(git, head, known)]
    line = logged[next((place for place, commit in enumerate(logged) if commit.ours), len(logged)) :]
    if not line or not line[0].parents:
        return head
    floor, steps = line[0].parents[0], _joined(git, line, message)
    trees = _without_drafts(git, floor, steps)
    signs = git.attempt("config", "--type=bool", "commit.gpgSign").out.strip() == "true"
    if trees == [commit.tree for commit in line] and steps == line and not signs:
        return head
    tip, tree = floor, git("rev-parse", f"{floor}^{{tree}}")
    for step, wanted in zip(steps, trees, strict=True):
        if wanted != tree or step.parents[1:]:
            tip, tree = _commit(git, replace(step, tree=wanted, parents=(tip, *step.parents[1:])), signs), wanted
    return tip


def _first_parents(git: Git, head: str, known: Sequence[str]) -> list[LoggedCommit]:
    log = ("--first-parent", "--reverse", "--encoding=UTF-8", f"--format={'%n'.join(_FIELDS)}", head, "--not", *known)
    commits = []
    for record in git.paths("log", *log, "--"):
        commit, tree, parents, name, email, date, message = record.split("\n", len(_FIELDS) - 1)
        authorship = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        commits.append(LoggedCommit(commit, tree, tuple(parents.split()), authorship, message))
    return commits


def _joined(git: Git, line: list[LoggedCommit], message: str | None) -> list[LoggedCommit]:
    """Each run of ours as one commit, and no merge of a side branch that would bring one of them back."""
    steps: list[LoggedCommit] = []
    for commit in line:
        merged = [parent for parent in commit.parents[1:] if not is_ancestor(git, line[0].id, parent)]
        if commit.ours and message:
            commit = replace(commit, message=message.partition("\n")[0] + "".join(commit.message.partition("\n")[1:]))
        if commit.ours and steps and steps[-1].ours:
            earlier = steps.pop()
            paragraphs = (*earlier.message.strip().split("\n\n"), *commit.message.strip().split("\n\n")[1:])
            text = message or "\n\n".join(dict.fromkeys(paragraphs))
            steps.append(replace(commit, parents=(*earlier.parents, *merged), message=text))
        else:
            steps.append(replace(commit, parents=(commit.parents[0], *merged)))
    return steps


def _without_drafts(git: Git, floor: str, steps: list[LoggedCommit]) -> list[str]:
    """The steps' trees. A file that one of ours changed, and a later one changed again, changes only in the last."""
    trees = [floor, *(step.tree for step in steps)]
    changes = [differences(git, old, new) for old, new in pairwise(trees)]
    last = {change.path: place for place, changed in enumerate(changes) for change in changed}
    held_back: dict[str, str] = {}
    wanted = []
    for place, (step, changed) in enumerate(zip(steps, changes, strict=True)):
        if step.ours:
            held_back = {change.path: f"{change.old_mode} {change.old_id}" for change in changed} | held_back
        held_back = {path: entry for path, entry in held_back.items() if last[path] > place}
        entries = [f"{entry}\t{path}" for path, entry in held_back.items()]
        wanted.append(tree_with(git, step.tree, entries) if entries else step.tree)
    return wanted


def _commit(git: Git, commit: LoggedCommit, signs: bool) -> str:
    parents = [word for parent in dict.fromkeys(commit.parents) for word in ("-p", parent)]
    env = dict(commit.authorship)
    if git.attempt("var", "GIT_COMMITTER_IDENT").status:
        env |= {name.replace("AUTHOR", "COMMITTER"): value for name, value in env.items()}
    how = ("commit-tree", "--gpg-sign" if signs else "--no-gpg-sign", *parents, commit.tree)
    return git.using("i18n.commitEncoding=UTF-8")(*how, stdin=f"{commit.message.strip()}\n", env=env)

"""The files and commits of many spans of history at once. Whatever git no longer has is passed over."""

from collections.abc import Collection
from typing import NamedTuple

from sessions.text import well_formed
from sessions.workspace.git.gateway import Git

_MOST_COMMITS = 1000  # of one span


class CommitSpan(NamedTuple):
    start: str
    end: str


def files_in(git: Git, spans: Collection[CommitSpan]) -> dict[CommitSpan, list[str]]:
    """A file that was renamed is there under both names."""
    tree = _resolved(git, {f"{end}^{{tree}}" for span in spans for end in span})
    pairs = {span: " ".join(tree.get(f"{end}^{{tree}}", "") for end in span) for span in spans}
    asked = list({f"{pair}\n" for pair in pairs.values() if len(set(pair.split())) == 2})
    options = ("--stdin", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
    output = git.attempt("diff-tree", *options, stdin="".join(asked)).out if asked else ""
    # Git repeats each line, and follows it with that pair's paths.
    found: dict[str, list[str]] = {}
    for line in reversed(asked):
        if (start := output.rfind(line)) >= 0:
            found[line], output = well_formed(output[start + len(line) :]).split("\0")[:-1], output[:start]
    return {span: found.get(f"{pair}\n", []) for span, pair in pairs.items()}


def commits_in(git: Git, spans: Collection[CommitSpan], *options: str) -> dict[CommitSpan, list[str]]:
    """The newest first. The usual span, of one commit, costs no process of its own."""
    names = {span: (span.start, span.end, f"{span.end}^", f"{span.end}^2") for span in spans}
    known = _resolved(git, {name for each in names.values() for name in each})
    found: dict[CommitSpan, list[str]] = {}
    for span, each in names.items():
        start, end, parent, merged = map(known.get, each)
        if not (start and end) or start == end:
            found[span] = []
        elif parent == start and not merged:
            found[span] = [end]
        else:
            listing = git.attempt("rev-list", f"--max-count={_MOST_COMMITS}", *options, end, f"^{start}", "--")
            found[span] = listing.out.split()
    return found


def _resolved(git: Git, names: Collection[str]) -> dict[str, str]:
    ids = git.resolve(*names) if names else []
    return {name: found for name, found in zip(names, ids, strict=True) if found}

"""What a repository's git does beyond the usual. It is in no commit, so the host's may differ from the user's."""

import os
from pathlib import Path

from sessions.workspace.git.gateway import Git

HOOKS, SIGNING, FILTER = "hooks", "signing", "filter "
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-merge-commit")


def habits_of(git: Git) -> tuple[str, ...]:
    hooks = Path(git("rev-parse", "--path-format=absolute", "--git-path", "hooks"))
    keys = git.attempt("config", "--name-only", "--get-regexp", r"^(hook\..*\.event|filter\..*\.clean)$").out.split()
    found = [FILTER + key[len("filter.") : -len(".clean")] for key in keys if key.startswith("filter.")]
    if any(os.access(hooks / name, os.X_OK) for name in _COMMIT_HOOKS) or any(key.startswith("hook.") for key in keys):
        found.append(HOOKS)
    if git.attempt("config", "--type=bool", "commit.gpgSign").out.strip() == "true":
        found.append(SIGNING)
    return tuple(dict.fromkeys(found))


def uses_filter(git: Git, name: str, commit: str) -> bool:
    pattern = ("--fixed-strings", "--word-regexp", "-e", f"filter={name}")
    return git.attempt("grep", "--quiet", *pattern, commit, "--", ":(top,glob)**/.gitattributes").status == 0

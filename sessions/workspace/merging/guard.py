"""A hook of our own, which looks at the target again while git holds the lock on it.

`merge` and `checkout` act on whatever HEAD is when they start, and the user's git may have got in since we looked.
"""

import os
import secrets
from pathlib import Path

from sessions.errors import AgentViewError
from sessions.workspace.git.gateway import Git, Result

_OBJECTION = "The branch or its checkout changed just now."
_SCRIPT = f"""#!/bin/sh
[ "$1" = prepared ] || exit 0
ref=refs/heads/$AGENT_VIEW_BRANCH
object() {{ echo "{_OBJECTION}" >&2; exit 1; }}

if [ -z "$AGENT_VIEW_TIP" ]; then  # it was checked out nowhere, and update-ref compares the commit itself
    git worktree list --porcelain | grep -qxF "branch $ref" && object
    for folder in "$GIT_DIR" "$GIT_DIR"/worktrees/*; do
        set -- "$@" "$folder/rebase-merge/head-name" "$folder/rebase-apply/head-name" "$folder/BISECT_START"
    done
    shift
    grep -qsxF -e "$ref" -e "$AGENT_VIEW_BRANCH" "$@" && object
    exit 0
fi

while read -r _ new name; do
    case "$new $name" in
    ref:*) [ "$(git symbolic-ref --quiet HEAD)" = "$ref" ] || object ;;  # checkout's last step
    *" ORIG_HEAD" | *" HEAD" | *" refs/heads/"*) moves=yes ;;
    esac
done
[ -n "$moves" ] || exit 0
[ "$(git rev-parse HEAD --symbolic-full-name HEAD --)" = "$AGENT_VIEW_TIP
$ref
--" ] || object
[ -z "$(git rev-list --ignore-missing --no-walk MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD --)" ] || object
"""


def guarded(git: Git, state: Path, branch: str, checked_out_at: str | None) -> Git:
    """Git that moves no ref unless HEAD is the branch, at that commit; or with None, unless no HEAD is the branch."""
    hook = state / "guard" / "reference-transaction"
    if not (hook.is_file() and hook.read_text() == _SCRIPT and os.access(hook, os.X_OK)):
        _install(hook)
    return git.with_only_hooks_in(hook.parent).using(AGENT_VIEW_BRANCH=branch, AGENT_VIEW_TIP=checked_out_at or "")


def objected(result: Result) -> bool:
    return _OBJECTION in result.err


def _install(hook: Path) -> None:
    hook.parent.mkdir(parents=True, exist_ok=True)
    draft = hook.with_name(secrets.token_hex(4))
    draft.write_text(_SCRIPT)
    draft.chmod(0o700)
    draft.replace(hook)
    if not os.access(hook, os.X_OK):  # git would pass over it
        raise AgentViewError(f"No program can run from {hook.parent}. Set AGENT_VIEW_HOME to a folder where one can.")

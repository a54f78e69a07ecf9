"""Which repository a folder is in. Every call asks, so no git is run to find out."""

import os
from pathlib import Path

HOST_FILE = "agent-view-host.json"  # in the git directory of a repository whose tasks run on a host


def git_dir_of(folder: Path) -> Path | None:
    """The common git directory of the checkout that holds the folder."""
    for root in (folder, *folder.parents):
        git_dir = root / ".git"
        if os.path.isfile(git_dir):  # noqa: PTH113  (which, unlike Path's, raises nothing)
            git_dir = root / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
        if os.path.lexists(git_dir / "HEAD"):
            common = git_dir / "commondir"
            return (git_dir / os.fsdecode(common.read_bytes()).strip() if common.exists() else git_dir).resolve()
    return None

"""A git directory that looks like the user's to a hook, and shares its objects, but has refs of its own.

In it the target can be checked out and committed to while the real branch stays where it is.
"""

import os
import shutil
from pathlib import Path

from sessions.workspace.git import settings
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS
from sessions.workspace.merging.commit_rules import CommitRules
from sessions.workspace.merging.files import git_path

_LINKED = ("objects", "hooks")
_COPIED = ("shallow", "info/attributes", "info/exclude", "info/grafts")
_LEFT_OUT = ("refs/agent-view/", "refs/stash")
_NO_PUSHING = "url./dev/null/nothing is pushed before it has landed/"


def make(git: Git, common: Path, rules: CommitRules, branch: str) -> None:
    """Make `git`'s own directory. Its refs are plain files, however the user's are kept."""
    own = Path(git.variables["GIT_DIR"])
    for name in ("refs", "info"):
        (own / name).mkdir(parents=True)
    for name in _LINKED:
        (own / name).symlink_to(common / name)
    sources = {name: common / name for name in _COPIED}
    for name, source in {**sources, "info/sparse-checkout": git_path(rules.checkout, "info/sparse-checkout")}.items():
        if source.is_file():
            shutil.copyfile(source, own / name)
    _write(own / "HEAD", f"ref: {HEADS}{branch}\n")
    _copy_refs(rules.checkout, own)
    _write(own / "config", _config(rules, common, [common / "config"]))
    # What is left: the checkout's `config.worktree`, and what an `includeIf` gives to its exact path.
    seen = {setting.file.resolve() for setting in settings.read(git) if setting.file}
    files = [*dict.fromkeys(setting.file.resolve() for setting in reversed(rules.config) if setting.file)][::-1]
    seen.discard((common / "config").resolve())
    _write(own / "config", _config(rules, common, [file for file in files if file not in seen]))


def _copy_refs(checkout: Git, own: Path) -> None:
    packed = []
    for line in checkout("for-each-ref", "--format=%(objectname) %(refname) %(symref)").split("\n"):
        commit, name, points_to = (line or "  ").split(" ")
        if points_to:
            _write(own / name, f"ref: {points_to}\n")
        elif name and not name.startswith(_LEFT_OUT):
            packed.append(f"{commit} {name}\n")
    _write(own / "packed-refs", "".join(packed))


def _config(rules: CommitRules, common: Path, included: list[Path]) -> str:
    config = rules.config
    large_files = common / ["lfs", *settings.values(config, "lfs", "storage")][-1]
    return settings.as_text(
        [
            ("core.repositoryFormatVersion", "1"),
            ("extensions.preciousObjects", "true"),  # a hook's `git gc` would not know all that the user needs
            *(("extensions.objectFormat", name) for name in settings.values(config, "extensions", "objectformat")),
            *((f"{_NO_PUSHING}.pushInsteadOf", url) for url in ("", *settings.values(config, "remote", "url"))),
            *((f"{_NO_PUSHING}.insteadOf", url) for url in settings.values(config, "remote", "pushurl") if url),
            *(("include.path", str(file)) for file in included),
            ("core.bare", "false"),
            ("core.splitIndex", "false"),
            ("lfs.storage", str(large_files)),
        ]
    )


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(os.fsencode(text))

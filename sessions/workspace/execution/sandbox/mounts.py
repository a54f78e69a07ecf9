"""The file system as a confined command sees it: everything read-only, with exceptions."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

Access = Literal["read", "write", "hide"]


class _Rule(NamedTuple):
    access: Access
    source: Path | None = None  # what is shown there in place of the path's own content


class Mounts:
    """The deepest rule for a path holds, and of two rules for one path, the later."""

    def __init__(self, empty_file: Path) -> None:
        empty_file.parent.mkdir(parents=True, exist_ok=True)
        empty_file.touch()
        self._empty_file = empty_file
        self._rules: dict[Path, _Rule] = {}

    def read(self, *paths: Path) -> None:
        self._add(paths, _Rule("read"))

    def write(self, *paths: Path) -> None:
        self._add(paths, _Rule("write"))

    def hide(self, *paths: Path) -> None:
        self._add(paths, _Rule("hide"))

    def replace(self, stand_in: Path, *folders: Path) -> None:
        self._add(folders, _Rule("write", stand_in))

    def show(self, source: Path, at: Path, access: Access) -> None:
        """Whatever was said of the paths below `at` is void, since other files are there now."""
        self._rules = {path: rule for path, rule in self._rules.items() if at not in path.parents}
        self._rules[at] = _Rule(access, None if source == at else source)

    def keep_programs(self, folders: Iterable[Path]) -> None:
        """Bring back the folders of PATH that the rules so far took away. Version managers keep some under /run."""
        for folder in folders:
            if folder.is_absolute() and not self._is_visible(folder):
                for path in (folder, folder.parent / "lib", folder.parent / "pyvenv.cfg"):
                    if os.access(path, os.R_OK):
                        self._rules.setdefault(path, _Rule("read"))

    def hide_sockets(self) -> None:
        """A socket accepts connections even through a read-only mount, and its server would act outside the sandbox."""
        listing = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        paths = {Path(line[line.index("/") :]) for line in listing if " /" in line}
        real = {Path(os.path.realpath(path)) for path in paths}
        self.hide(*(path for path in real if self._rule_above(path) == _Rule("read") and not _is_shut(path)))

    def options(self) -> list[str]:
        """bubblewrap's options, outer folders first."""
        options: list[str | Path] = []
        emptied: list[str | Path] = []
        for path, (access, source) in sorted(self._rules.items()):
            if access != "hide":
                options += ["--ro-bind" if access == "read" else "--bind", source or path, path]
            elif not self._is_visible(path):
                continue
            elif path.is_dir():
                options += ["--tmpfs", path]
                emptied += ["--remount-ro", path]  # so that a write fails, and does not seem to work and then vanish
            else:
                options += ["--ro-bind", self._empty_file, path]
        return [str(option) for option in (*options, *emptied)]

    def allowed(self, access: Literal["read", "write"]) -> Iterator[Path]:
        """As a list that can have no exceptions: a folder that holds one gives way to what else it holds."""
        enough = {access, "write"}
        exceptions = [path for path, rule in self._rules.items() if rule.access not in enough]
        split = {above for path in exceptions for above in path.parents}
        waiting = [path for path, rule in ({Path("/"): _Rule("read")} | self._rules).items() if rule.access in enough]
        while waiting:
            if (path := waiting.pop()) not in split:
                yield path
                continue
            with contextlib.suppress(OSError):
                waiting += [inner for inner in path.iterdir() if inner not in self._rules and not inner.is_symlink()]

    def _add(self, paths: Iterable[Path], rule: _Rule) -> None:
        for path in paths:
            if os.access(path, os.F_OK) and (real := path.resolve()) != Path("/"):
                self._rules[real] = rule
                if rule.access == "read" and path.is_relative_to("/run"):
                    self._rules[path] = rule  # the link itself goes with the rest of /run

    def _is_visible(self, path: Path) -> bool:
        return self._rule_above(path) in (_Rule("read"), _Rule("write"))

    def _rule_above(self, path: Path) -> _Rule:
        return next((self._rules[parent] for parent in path.parents if parent in self._rules), _Rule("read"))


def _is_shut(path: Path) -> bool:
    """Root may enter other users' private folders, but not from a sandbox, where a mount in one would fail."""
    return os.geteuid() == 0 and not all(map(_lets_root_in, path.parents))


def _lets_root_in(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        found = folder.stat()
        in_group = found.st_gid in (os.getegid(), *os.getgroups())
        return found.st_uid == 0 or bool(found.st_mode & (stat.S_IXGRP if in_group else stat.S_IXOTH))
    return False

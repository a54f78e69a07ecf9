"""The file system as a confined command sees it: everything read-only, with exceptions."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

_Access = Literal["read", "write", "hide"] | Path  # a path stands in for the folder, and is writable


class Mounts:
    def __init__(self, empty_file: Path) -> None:
        empty_file.touch()
        self._empty_file = empty_file
        self._rules: dict[Path, _Access] = {}

    def read(self, *paths: Path) -> None:
        self._add(paths, "read")

    def write(self, *paths: Path) -> None:
        self._add(paths, "write")

    def hide(self, *paths: Path) -> None:
        self._add(paths, "hide")

    def replace(self, stand_in: Path, *folders: Path) -> None:
        self._add(folders, stand_in)

    def keep_programs(self, folders: Iterable[Path]) -> None:
        """Bring back the folders of PATH that the rules so far took away. Version managers keep some under /run."""
        for folder in folders:
            if folder.is_absolute() and not self._is_visible(folder):
                for path in (folder, folder.parent / "lib", folder.parent / "pyvenv.cfg"):
                    if os.access(path, os.R_OK):
                        self._rules.setdefault(path, "read")

    def hide_sockets(self) -> None:
        """A socket accepts connections even through a read-only mount, and its server would act outside the sandbox."""
        listing = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        paths = {Path(line[line.index("/") :]) for line in listing if " /" in line}
        real = {Path(os.path.realpath(path)) for path in paths}
        self.hide(*(path for path in real if self._access_above(path) == "read"))

    def options(self) -> list[str]:
        """bubblewrap's options, outer folders first."""
        options: list[str | Path] = []
        emptied: list[str | Path] = []
        for path, access in sorted(self._rules.items()):
            if access != "hide":
                source = access if isinstance(access, Path) else path
                options += ["--ro-bind" if access == "read" else "--bind", source, path]
            elif not self._is_visible(path):
                continue
            elif path.is_dir():
                options += ["--tmpfs", path]
                emptied += ["--remount-ro", path]  # so that a write fails, and does not seem to work and then vanish
            else:
                options += ["--ro-bind", self._empty_file, path]
        return [str(option) for option in (*options, *emptied)]

    def _add(self, paths: Iterable[Path], access: _Access) -> None:
        for path in paths:
            if os.access(path, os.F_OK) and (real := path.resolve()) != Path("/"):
                self._rules[real] = access
                if access == "read" and path.is_relative_to("/run"):
                    self._rules[path] = access  # the link itself goes with the rest of /run

    def _is_visible(self, path: Path) -> bool:
        return self._access_above(path) in ("read", "write")

    def _access_above(self, path: Path) -> _Access:
        return next((self._rules[parent] for parent in path.parents if parent in self._rules), "read")

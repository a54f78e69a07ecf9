"""Where a name leads, and whether the model may be given what is there. It blocks."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sessions.decoding import decode
from sessions.spelling import names_in
from sessions.text import uncoloured
from sessions.tools.guidance.watch import ChangeDetector
from sessions.tools.opening import read_start
from sessions.tools.tool import ToolError
from sessions.workspace.git.gateway import Git

MARKDOWN = (".md", ".mdc", ".markdown")
TOOL_FOLDERS = (".agents", ".claude", ".codex", ".cursor", ".gemini")
_MEANT_FOR_AGENTS = re.compile(r"(AGENTS?|CLAUDE|GEMINI|SKILL)\b.*|.*\.local\.md")
_MAX_BYTES = 2_000_000


class PassedOverError(Exception):
    """The message says why, and reads on from the file's name."""


@dataclass(frozen=True)
class Omission:
    """Something that was passed over."""

    name: str
    why: str
    intended: bool = False  # its author meant it so, and has nothing to mend

    def __str__(self) -> str:
        return f"{self.name} {self.why}"


@dataclass(frozen=True)
class SourceFile:
    name: str  # as the user knows it
    real: Path
    users_own: bool  # in their home, or in their checkout and not committed


class UserFiles:
    """The user's home. Its links and imports are their own doing, and may lead anywhere."""

    def __init__(self, home: Path, watch: ChangeDetector) -> None:
        self.root, self.watch = home, watch

    def name(self, path: Path) -> str:
        return f"~/{path.relative_to(self.root)}" if path.is_relative_to(self.root) else str(path)

    def find(self, path: Path, importer: SourceFile | None = None, *, watched: bool = True) -> SourceFile | None:
        if watched or not os.path.lexists(path):
            self.watch.add(path)
        if os.path.isfile(path):  # noqa: PTH113 (`Path` raises for a name that is too long)
            return SourceFile(self.name(Path(os.path.normpath(path))), _real(path), users_own=True)
        _refuse_broken_link(path)
        return None

    def entries(self, folder: Path) -> list[Path]:
        return [folder / name for name in sorted(_listed(folder, self.watch))]


class RepositoryFiles:
    """The worktree, and behind it the checkout for what was never committed."""

    def __init__(self, worktree: Path, checkout: Path, base: str | None, git: Git, watch: ChangeDetector) -> None:
        self.root, self._checkout, self.watch = _real(worktree), _real(checkout), watch
        self._base, self._git = base, git

    def name(self, path: Path) -> str:
        return str(self._relative(path) or path)

    def find(self, path: Path, importer: SourceFile | None = None, *, watched: bool = True) -> SourceFile | None:
        for place in self._places(path):
            if watched or not os.path.lexists(place):
                self.watch.add(place)
            if not os.path.isfile(place):  # noqa: PTH113 (`Path` raises for a name that is too long)
                continue
            real = _real(place)
            name, in_checkout = self._inside(real), self._in_checkout(real)
            if in_checkout and self.root != self._checkout and str(name) in self._committed:
                return None  # the task has deleted it
            if importer or name != self._relative(path):
                self._vet(name, real, importer)
            shown = name if importer else self._relative(path)
            return SourceFile(str(shown), real, users_own=in_checkout and str(name) not in self._committed)
        _refuse_broken_link(path)
        return None

    def entries(self, folder: Path) -> list[Path]:
        names: set[str] = set()
        for place in self._places(folder):
            if found := _listed(place, self.watch):
                self._inside(_real(place))
                names.update(found)
        return [folder / name for name in sorted(names)]

    def _places(self, path: Path) -> list[Path]:
        """A link may lead to a file that only the checkout has, or to the checkout's copy of one of the task's."""
        if (name := self._relative(_real(path))) is None:
            return [path]
        if os.path.islink(path):  # noqa: PTH114
            self.watch.add(path)
        return list(dict.fromkeys((self.root / name, self._checkout / name)))

    def _relative(self, path: Path) -> Path | None:
        return next((path.relative_to(root) for root in (self.root, self._checkout) if path.is_relative_to(root)), None)

    def _in_checkout(self, real: Path) -> bool:
        return self.root == self._checkout or not real.is_relative_to(self.root)

    def _inside(self, real: Path) -> Path:
        if (name := self._relative(real)) is None:
            raise PassedOverError("leads out of the repository. Copy it in, or keep it among your own in your home.")
        if ".git" in map(str.lower, name.parts):
            raise PassedOverError("leads into git's own data.")
        return name

    def _vet(self, name: Path, real: Path, importer: SourceFile | None) -> None:
        """Anyone who can commit, and the agent too, can write a link or an import that names a secret."""
        if str(name) in self._committed or name.name == ".cursorrules":
            return
        if name.suffix.lower() not in MARKDOWN:
            raise PassedOverError(f"leads to {name}, which is not committed and may hold secrets.")
        if _MEANT_FOR_AGENTS.fullmatch(name.name) or name.parts[0] in TOOL_FOLDERS or (importer and importer.users_own):
            return
        git = self._git.at(self._checkout if self._in_checkout(real) else self.root)
        if git.attempt("check-ignore", "--quiet", "--", f"./{name}").status == 0:
            raise PassedOverError(f"leads to {name}, which git ignores. If it holds no secret, name it *.local.md.")

    @cached_property
    def _committed(self) -> frozenset[str]:
        if not self._base:
            return frozenset()
        listed = self._git.attempt("ls-tree", "-r", "-z", "--name-only", "--full-tree", self._base)
        if listed.status:
            raise PassedOverError("could not be checked, as git cannot list the task's base.")
        return frozenset(listed.out.split("\0"))


SourceFiles = UserFiles | RepositoryFiles


def read(file: SourceFile) -> str:
    try:
        data = read_start(file.real, _MAX_BYTES + 1)
    except (OSError, ToolError) as error:
        raise PassedOverError(f"cannot be read: {getattr(error, 'strerror', 'it is not a file')}.") from error
    if len(data) > _MAX_BYTES:
        raise PassedOverError(f"is over {_MAX_BYTES // 10**6} MB. Split it up.")
    if (decoded := decode(data)).binary:
        raise PassedOverError("is not text: it has a NUL byte.")
    return uncoloured(decoded.text)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _refuse_broken_link(path: Path) -> None:
    if os.path.lexists(path) and not os.path.exists(path):  # noqa: PTH110
        raise PassedOverError("is a link that leads nowhere.")


def _listed(folder: Path, watch: ChangeDetector) -> list[str]:
    watch.add(folder)
    return [name for name in names_in(folder) if not name.startswith(".")]

"""The rules of one folder, or of the user's home, with what they import."""

import contextlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sessions.tools.guidance import globs, imports
from sessions.tools.guidance.front_matter import FrontMatter
from sessions.tools.guidance.sources import MARKDOWN, Omission, PassedOverError, SourceFile, SourceFiles, read

MAX_HOPS = 5
_MAX_DEPTH = 5  # of folders within a folder of rules, which a link can make endless
_MAX_ENTRIES = 1000
_MAX_IMPORTS = 1000  # that are looked for, in all of a folder's rules


@dataclass(frozen=True)
class RuleFile:
    file: SourceFile
    text: str
    folder: str | None  # that it governs: "" for the whole repository, and None for every repository
    globs: tuple[str, ...] = ()  # if any, it is given once the agent works on a file that matches
    on_request: bool = False  # the agent reads it if its description fits the work
    description: str = ""
    importer: str | None = None

    @property
    def always(self) -> bool:
        return not self.globs and not self.on_request

    def applies_to(self, path: str) -> bool:
        """A subfolder's patterns are written from that folder by some, and from the root by others."""
        prefix = f"{self.folder}/" if self.folder else ""
        return path.startswith(prefix) and any(globs.matches(self.globs, p) for p in {path, path.removeprefix(prefix)})


class RuleFinder:
    def __init__(
        self, files: SourceFiles, folder: str | None, home: Path | None, inherited: Sequence[RuleFile]
    ) -> None:
        self._files, self._folder, self._home, self._inherited = files, folder, home, inherited
        self._entries_left, self._imports_left = _MAX_ENTRIES, _MAX_IMPORTS
        self._names: dict[Path, str] = {}  # the first by which each file was reached
        self.rules: list[RuleFile] = []
        self.notes: list[Omission] = []

    def add_file(self, path: Path) -> bool:
        """Returns whether it has any text."""
        with self._noting(self._files.name(path)):
            if (file := self._files.find(path)) and (text := read(file)).strip():
                if (first := self._names.setdefault(file.real, file.name)) != file.name:
                    self.notes.append(Omission(file.name, f"is the same file as {first}.", intended=True))
                else:
                    self._take(RuleFile(file, text, self._folder), path)
                return True
        return False

    def add_agents_file(self, folder: Path) -> None:
        usual = folder / "AGENTS.md"
        if not self.add_file(folder / "AGENTS.override.md"):
            self.add_file(usual)
            return
        with self._noting(name := self._files.name(usual)):
            if self._files.find(usual):
                self.notes.append(Omission(name, "gives way to AGENTS.override.md.", intended=True))

    def add_folder(self, folder: Path, *, cursor: bool = False, depth: int = 0) -> None:
        with self._noting(self._files.name(folder)):
            for path in self._files.entries(folder):
                if not self._entries_left:
                    raise PassedOverError(f"was read only in part: there are over {_MAX_ENTRIES:,} files of rules.")
                self._entries_left -= 1
                if path.suffix.lower() in MARKDOWN:
                    self._add_with_front_matter(path, cursor)
                elif depth < _MAX_DEPTH:
                    self.add_folder(path, cursor=cursor, depth=depth + 1)

    def _add_with_front_matter(self, path: Path, cursor: bool) -> None:
        with self._noting(self._files.name(path)):
            if not (file := self._files.find(path)):
                return
            front = FrontMatter.of(read(file))
            rule = RuleFile(file, front.body, self._folder, description=front.text("description"))
            if not cursor:
                self._take(replace(rule, globs=globs.split(front.fields.get("paths", ()))), path)
            elif rule.text.strip():
                self._add_cursor_rule(replace(rule, text=imports.parse(rule.text).text), front)

    def _add_cursor_rule(self, rule: RuleFile, front: FrontMatter) -> None:
        """An `@file` in one is a mention, which the agent reads if it needs to."""
        if front.flag("alwaysapply"):
            self._keep(rule)
        elif patterns := globs.split(front.fields.get("globs", ())):
            self._keep(replace(rule, globs=patterns))
        elif rule.description or not (front.fields or rule.file.name.endswith(".mdc")):
            self._keep(replace(rule, on_request=True, description=front.summary))
        else:
            why = "is applied only by hand: it has no alwaysApply, globs or description."
            self.notes.append(Omission(rule.file.name, why, intended=True))

    def _take(self, first: RuleFile, path: Path) -> None:
        """Breadth first, so that a file counts as near as its shortest chain of imports."""
        waiting, seen = deque([(first, path, 0)]), {first.file.real}
        while waiting:
            rule, path, hops = waiting.popleft()
            markdown = not rule.importer or rule.file.real.suffix.lower() in (*MARKDOWN, ".txt", "")
            text, wanted = imports.parse(rule.text) if markdown else (rule.text.strip(), [])
            found = False
            for written in self._as_many_as_fit(wanted, rule):
                with self._noting(f"@{written} in {rule.file.name}"):
                    file = self._imported(written, rule.file, path)
                    found |= bool(file)
                    if file and file.real not in seen:
                        if hops == MAX_HOPS:
                            raise PassedOverError(
                                f"is more than {MAX_HOPS} imports deep. Import it from nearer the top."
                            )
                        seen.add(file.real)
                        imported = replace(rule, file=file, text=read(file), importer=rule.file.name)
                        waiting.append((imported, file.real, hops + 1))
            if text and not (found and imports.only_imports(text)):
                self._keep(replace(rule, text=text))

    def _as_many_as_fit(self, wanted: list[str], importer: RuleFile) -> list[str]:
        if len(wanted) > self._imports_left:
            why = f"has imports that were not followed: the rules have over {_MAX_IMPORTS:,}."
            self.notes.append(Omission(importer.file.name, why))
        fitting = wanted[: self._imports_left]
        self._imports_left -= len(fitting)
        return fitting

    def _imported(self, written: str, importer: SourceFile, path: Path) -> SourceFile | None:
        if written.startswith("~/") and self._home:
            candidates = [self._home / written[2:]]
        else:
            candidates = [folder / written for folder in dict.fromkeys((importer.real.parent, path.parent))]
        if file := next(filter(None, (self._files.find(each, importer) for each in candidates)), None):
            return file
        if imports.surely_a_file(written):
            raise PassedOverError("was not found. An import's path starts at the file that has it.")
        return None

    def _keep(self, rule: RuleFile) -> None:
        for other in (*self._inherited, *self.rules):
            covers = other.always or (other.folder, other.globs) == (rule.folder, rule.globs)
            if covers and other.text == rule.text:
                if rule.file.name != other.file.name and not rule.importer:
                    self.notes.append(Omission(rule.file.name, f"says the same as {other.file.name}.", intended=True))
                return
        self.rules.append(rule)

    @contextlib.contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        try:
            yield
        except PassedOverError as refusal:
            self.notes.append(Omission(name, str(refusal)))

"""The skills of one folder, or of the user's home. A skill is a folder with a SKILL.md."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sessions.text import one_line
from sessions.tools.guidance.front_matter import FrontMatter
from sessions.tools.guidance.sources import Omission, PassedOverError, SourceFile, SourceFiles, read
from sessions.tools.guidance.watch import FileStamp, stamp_of

SKILL_FILE = "SKILL.md"
MAX_DESCRIPTION = 1024
_MAX_DEPTH = 4  # people sort skills into folders, and links can make those endless
_MAX_ENTRIES = 10_000


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    file: SourceFile
    digest: bytes
    manual: bool


class SkillFinder:
    def __init__(self, files: SourceFiles, inherited: Sequence[Skill]) -> None:
        self._files = files
        self._by_name = {skill.name: skill for skill in inherited}
        self._entries_left = _MAX_ENTRIES
        self.skills: list[Skill] = []
        self.notes: list[Omission] = []

    def add_folder(self, folder: Path, depth: int = 0) -> None:
        try:
            if depth and self._add_skill(folder):
                return
            entries, before = self._files.entries(folder), (len(self.skills), len(self.notes))
            if (left := self._entries_left - len(entries)) < 0:
                raise PassedOverError(f"was not searched: there are over {_MAX_ENTRIES:,} files among the skills.")
            self._entries_left = left
            for entry in entries if depth < _MAX_DEPTH else ():
                if entry.suffix.lower() != ".md":
                    self.add_folder(entry, depth + 1)
                elif not depth and entry.name.lower() != "readme.md":
                    self._note(entry, f"is not a skill. Move it to {entry.stem}/{SKILL_FILE}.")
            if depth == 1 and entries and before == (len(self.skills), len(self.notes)):
                self._note(folder, f"has no {SKILL_FILE}.", intended=True)
        except PassedOverError as refusal:
            self._note(folder, str(refusal))

    def _add_skill(self, folder: Path) -> bool:
        # With hundreds of skills, watching each would slow every step. A new description waits for the next round.
        files = (self._files.find(folder / name, watched=False) for name in (SKILL_FILE, SKILL_FILE.lower()))
        if not (file := next(filter(None, files), None)):
            return False
        skill = _skill_in(file, folder.name, stamp_of(str(file.real)))
        if skill.manual:
            self._note(folder, "is used only by hand: it has disable-model-invocation.", intended=True)
        elif not (other := self._by_name.get(skill.name)):
            self._by_name[skill.name] = skill
            self.skills.append(skill)
        elif other.digest == skill.digest:
            self._note(folder, f"is the same as {Path(other.file.name).parent}.", intended=True)
        else:
            self._note(folder, f"has the name of {Path(other.file.name).parent}, which comes first.", intended=True)
        return True

    def _note(self, path: Path, why: str, *, intended: bool = False) -> None:
        self.notes.append(Omission(self._files.name(path), why, intended))


@lru_cache(maxsize=2000)
def _skill_in(file: SourceFile, folder_name: str, stamp: FileStamp | None) -> Skill:
    """Kept until the file's `stamp` changes, since every round of every task meets the user's own."""
    if not (text := read(file).strip()):
        raise PassedOverError(f"has an empty {SKILL_FILE}.")
    front, digest = FrontMatter.of(text), hashlib.sha256(text.encode()).digest()
    name, description = one_line(front.text("name") or folder_name, 64), one_line(front.summary, MAX_DESCRIPTION)
    return Skill(name, description, file, digest, manual=front.flag("disable-model-invocation"))

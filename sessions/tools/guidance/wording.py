"""Rules and skills as the model reads them, within the room that they may take."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from sessions.text import one_line
from sessions.tools.guidance.rule_files import RuleFile
from sessions.tools.guidance.skill_files import MAX_DESCRIPTION, SKILL_FILE, Skill
from sessions.tools.guidance.sources import Omission, SourceFile

MAX_RULES_CHARACTERS = 40_000  # of one file
ALL_RULES_CHARACTERS = 100_000
SKILL_INDEX_CHARACTERS = 16_000
_SHORTEST_DESCRIPTION = 20


def rule_texts(rules: Iterable[RuleFile], worktree: Path, room: int) -> tuple[dict[str, str], list[Omission]]:
    """By what they are about, and a note of each that was cut. A rule's text depends on none that follows it."""
    texts: dict[str, str] = {}
    notes: list[Omission] = []
    first_with: dict[str, RuleFile] = {}
    for rule in rules:
        name, text, limit = rule.file.name, rule.text, min(MAX_RULES_CHARACTERS, room)
        if (first := first_with.setdefault(text, rule)) is not rule:
            text = f"The same as those given from {first.file.name}."
        elif len(text) > limit:
            text = f"{text[:limit]}\n[It goes on. Read the rest of {_path(rule.file, worktree)} with read_file.]"
            why = "is too long" if limit == MAX_RULES_CHARACTERS else "does not fit beside the other rules"
            given = f"gets {limit:,} of its {len(rule.text):,} characters, and is told to read the rest"
            notes.append(Omission(name, f"{why}: the agent {given}."))
        room = max(room - len(text), 0)
        source = f"{name}, which {rule.importer} imports" if rule.importer else name
        subject = f"The rules in {name}"
        texts[f"{subject} for {_scope(rule)}" if subject in texts else subject] = (
            f"Rules for {_scope(rule)}, from {source}:\n\n{text}"
        )
    return texts, notes


def rule_index(rules: Sequence[RuleFile], worktree: Path) -> str:
    """Those with patterns too, since a command can change a file that no file tool has named."""
    lines = ["More rules. When one fits the work and you have not been given it, load it with read_file."]
    for rule in rules:
        about = [one_line(rule.description, 300), f"For {_scope(rule)}." if rule.globs else ""]
        lines.append(f"- {_path(rule.file, worktree)}: {' '.join(filter(None, about))}")
    return "\n".join(lines)


def skill_index(skills: Sequence[Skill], folder: str, worktree: Path, room: int) -> str:
    """Every skill is named. Where there are many, their paths are given by folder and descriptions get shorter."""
    lines = [
        f"Skills{f' for {folder}/' if folder else ''}. When one fits the work, load it with read_file and follow it."
    ]
    labels = [f"- {skill.name} ({_path(skill.file, worktree)})" for skill in skills]
    if sum(map(len, labels)) > room // 4:
        labels = _labels_by_folder(skills, worktree)
    width = _widest([len(skill.description) for skill in skills], room - sum(len(label) + 3 for label in labels))
    for skill, label in zip(skills, labels, strict=True):
        described = skill.description and width >= _SHORTEST_DESCRIPTION
        lines.append(f"{label}: {one_line(skill.description, width)}" if described else label)
    return "\n".join(lines)


def _labels_by_folder(skills: Sequence[Skill], worktree: Path) -> list[str]:
    labels = []
    for folder, group in groupby(skills, lambda skill: _path(skill.file, worktree).parent.parent):
        heading = f"Each at {folder}/NAME/{SKILL_FILE}:\n"
        for skill in group:
            path = _path(skill.file, worktree)
            labels.append(f"{heading}- {skill.name}{'' if path == folder / skill.name / SKILL_FILE else f' ({path})'}")
            heading = ""
    return labels


def _widest(lengths: list[int], room: int) -> int:
    """The length to cut descriptions to. What the short ones leave goes to the others."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return min(share, MAX_DESCRIPTION)
        room -= length
    return MAX_DESCRIPTION


def _scope(rule: RuleFile) -> str:
    if rule.globs:
        return f"the files that match {', '.join(rule.globs)}" + (f" below {rule.folder}/" if rule.folder else "")
    if rule.folder is None:
        return "all of this user's work, unless the repository's rules differ"
    return f"the files below {rule.folder}/" if rule.folder else "this repository"


def _path(file: SourceFile, worktree: Path) -> Path:
    """As `read_file` takes it."""
    return file.real.relative_to(worktree) if file.real.is_relative_to(worktree) else file.real

"""Every rule and skill that a task has come upon: its repository's, the user's own, and those of subfolders."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sessions.tools.guidance.rule_files import RuleFile, RuleFinder
from sessions.tools.guidance.skill_files import Skill, SkillFinder
from sessions.tools.guidance.sources import TOOL_FOLDERS, Omission, RepositoryFiles, UserFiles
from sessions.tools.guidance.watch import ChangeDetector
from sessions.workspace.git.gateway import Git

_RULE_FILES = (".claude/AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".gemini/GEMINI.md", ".cursorrules")
_LAST_WORD = "CLAUDE.local.md"
# A folder with none of these has no rules and no skills.
MARKERS = frozenset(
    {"AGENTS.md", "AGENTS.override.md", _LAST_WORD, *TOOL_FOLDERS, *(name.split("/")[0] for name in _RULE_FILES)}
)


@dataclass(frozen=True)
class Places:
    worktree: Path
    checkout: Path
    base: str | None
    env: Mapping[str, str]

    def has_markers(self, folder: str) -> bool:
        roots = (self.worktree, self.checkout)
        return any(os.path.lexists(f"{root}/{folder}/{name}") for root in roots for name in MARKERS)


@dataclass(frozen=True)
class FolderGuidance:
    rules: list[RuleFile]
    skills: list[Skill]
    rule_notes: list[Omission]
    skill_notes: list[Omission]


class Survey:
    """Making one blocks. Once its `watch` has changed, make another."""

    def __init__(self, places: Places, subfolders: Iterable[str] = ()) -> None:
        self.watch = ChangeDetector()
        self._env, self._home = places.env, Path(home) if (home := places.env.get("HOME")) else None
        git = Git(places.worktree, places.env)
        files = RepositoryFiles(places.worktree, places.checkout, places.base, git, self.watch)
        self.found: dict[str | None, FolderGuidance] = {}  # by folder, as in `RuleFile.folder`
        self.found[""] = self._in_repository(files, "")
        if self._home:
            self.found[None] = self._in_home(UserFiles(self._home, self.watch))
        for folder in sorted(subfolders):
            self.found[folder] = self._in_repository(files, folder)

    @property
    def rules(self) -> list[RuleFile]:
        return [rule for found in self.found.values() for rule in found.rules]

    @property
    def skills(self) -> list[Skill]:
        return [skill for found in self.found.values() for skill in found.skills]

    def _in_repository(self, files: RepositoryFiles, name: str) -> FolderGuidance:
        above = [found for outer, found in self.found.items() if not outer or name.startswith(f"{outer}/")]
        rules = RuleFinder(files, name, self._home, [rule for found in above for rule in found.rules])
        folder = files.root / name
        rules.add_agents_file(folder)
        for file in _RULE_FILES:
            rules.add_file(folder / file)
        rules.add_folder(folder / ".claude/rules")
        rules.add_folder(folder / ".cursor/rules", cursor=True)
        rules.add_file(folder / _LAST_WORD)
        skills = SkillFinder(files, ())  # a subfolder's skill may have the name of a more general one
        for tool in TOOL_FOLDERS:
            skills.add_folder(folder / tool / "skills")
        return FolderGuidance(rules.rules, skills.skills, rules.notes, skills.notes)

    def _in_home(self, files: UserFiles) -> FolderGuidance:
        tools = {name: files.root / name for name in TOOL_FOLDERS}
        for name, variable in ((".claude", "CLAUDE_CONFIG_DIR"), (".codex", "CODEX_HOME")):
            if (moved := Path(self._env.get(variable, ""))).is_absolute():
                tools[name] = moved
        rules = RuleFinder(files, None, files.root, self.rules)
        rules.add_agents_file(tools[".codex"])
        rules.add_file(tools[".claude"] / "CLAUDE.md")
        rules.add_folder(tools[".claude"] / "rules")
        rules.add_file(tools[".gemini"] / "GEMINI.md")
        skills = SkillFinder(files, self.skills)
        for folder in tools.values():
            skills.add_folder(folder / "skills")
        return FolderGuidance(rules.rules, skills.skills, rules.notes, skills.notes)

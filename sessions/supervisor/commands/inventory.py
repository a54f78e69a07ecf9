"""For `doctor`: the rules, skills and MCP servers that a task would get here, and what it would not, and why."""

import asyncio
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sessions.config import Config
from sessions.errors import AgentViewError
from sessions.reports import Finding
from sessions.rpc.call import Caller
from sessions.supervisor.worktrees.repositories import Repositories
from sessions.text import count, listing, one_line, well_formed
from sessions.tools.guidance import wording
from sessions.tools.guidance.rule_files import RuleFile
from sessions.tools.guidance.sources import Omission, SourceFile
from sessions.tools.guidance.survey import MARKERS, Places, Survey
from sessions.tools.mcp.config import all_servers
from sessions.tools.mcp.variables import usable
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import Checkout

_NAMES_SHOWN = 8
_INTENDED_SHOWN = 6
_FILES_ABOVE = ("CLAUDE.md", "CLAUDE.local.md")  # Claude Code reads these in every folder up to the root


async def inventory(repositories: Repositories, caller: Caller, config: Config) -> list[Finding]:
    try:
        checkout = await repositories.checkout(caller)
    except AgentViewError:
        return []
    env = {name: value for name, value in caller.env.items() if name not in config.key_variables}
    findings = await asyncio.to_thread(_rules_and_skills, checkout, env)
    ready = usable(await repositories.trusted_servers(checkout.root, str(checkout.git_dir)), checkout.root, config, env)
    servers = all_servers(config, ready.servers).items()
    by_file = _grouped((server.file or "config.toml", name) for name, server in servers)
    lines = [f"{listing(names, _NAMES_SHOWN)}, from {file}" for file, names in by_file.items()]
    findings += _findings("mcp", count(len(servers), "server"), lines, ready.notes)
    return findings or [Finding("rules", "ok", "No rules, skills or MCP servers. An AGENTS.md would give tasks rules.")]


def _rules_and_skills(checkout: Checkout, env: Mapping[str, str]) -> list[Finding]:
    git = Git(checkout.root, env)
    survey = Survey(Places(checkout.root, checkout.root, checkout.commit, env), _subfolders(git))
    changed = {checkout.root / path for path in _listed(git, "diff", "--name-only", "HEAD")}
    return _rules(survey, checkout.root, changed) + _skills(survey, changed)


def _rules(survey: Survey, root: Path, changed: set[Path]) -> list[Finding]:
    def when(rule: RuleFile) -> str:
        if rule.on_request:
            return "When they fit the work"
        return "For matching files" if rule.globs else "In their folders" if rule.folder else "Always"

    by_when = _grouped((when(rule), rule.file.name) for rule in survey.rules)
    lines = [f"{title}: {listing(names, _NAMES_SHOWN)}" for title, names in by_when.items()]
    notes = [note for found in survey.found.values() for note in found.rule_notes]
    general = [rule for rule in survey.rules if rule.always and not rule.folder]
    # Which of the others come together depends on the task.
    for together in (general, *([rule] for rule in survey.rules if rule not in general and not rule.on_request)):
        notes += wording.rule_texts(together, root, wording.ALL_RULES_CHARACTERS)[1]
    notes += _uncommitted((rule.file for rule in survey.rules), changed)
    above = (folder / name for folder in root.parents for name in _FILES_ABOVE)
    why = "is above the repository. Import it from ~/.claude/CLAUDE.md to have it in every task."
    given = {rule.file.real for rule in survey.rules}
    notes += [Omission(str(path), why) for path in above if os.path.lexists(path) and path not in given]
    return _findings("rules", count(len({rule.file.name for rule in survey.rules}), "file"), lines, notes)


def _skills(survey: Survey, changed: set[Path]) -> list[Finding]:
    by_folder = _grouped((str(Path(skill.file.name).parent.parent), skill.name) for skill in survey.skills)
    lines = [f"{folder}: {listing(names, _NAMES_SHOWN)}" for folder, names in by_folder.items()]
    notes = [note for found in survey.found.values() for note in found.skill_notes]
    notes += _uncommitted((skill.file for skill in survey.skills), changed)
    return _findings("skills", count(len(survey.skills), "skill"), lines, notes)


def _findings(subject: str, total: str, lines: list[str], notes: Sequence[Omission]) -> list[Finding]:
    """One for all that is in order, and a warning for each thing to mend."""
    notes = list(dict.fromkeys(notes))
    intended = [f"Passed over: {one_line(str(note), 400)}" for note in notes if note.intended]
    if (more := len(intended) - _INTENDED_SHOWN) > 1:
        intended[_INTENDED_SHOWN:] = [f"Passed over too: {listing([n.name for n in notes if n.intended][-more:], 4)}"]
    findings = [Finding(subject, "ok", total, well_formed("\n".join(lines + intended)))] if lines or intended else []
    return findings + [Finding(subject, "warning", one_line(str(note), 600)) for note in notes if not note.intended]


def _uncommitted(files: Iterable[SourceFile], changed: set[Path]) -> list[Omission]:
    why = "has changes that tasks do not get until you commit them."
    return [Omission(file.name, why) for file in files if file.real in changed and not file.users_own]


def _subfolders(git: Git) -> set[str]:
    """A task finds these as it goes. An ignored folder is not searched, as it may hold a world of dependencies."""
    paths = _listed(git, "ls-files", "--cached", "--others", "--exclude-standard")
    paths += _listed(git, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    folders = set()
    for parts in (path.split("/") for path in paths):
        if at := next((at for at, name in enumerate(parts) if name in MARKERS), 0):
            folders.add("/".join(parts[:at]))
    return folders


def _listed(git: Git, verb: str, *args: str) -> list[str]:
    """Nothing in a repository that is bare, or has no commit."""
    return git.attempt(verb, "-z", *args).out.split("\0")[:-1]


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, value in dict.fromkeys(pairs):
        groups.setdefault(key, []).append(value)
    return groups

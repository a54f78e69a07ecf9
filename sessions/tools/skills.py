"""Where skills are kept. A skill is a folder with a SKILL.md, which the model loads with `read_file`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from sessions.tools.round_context import RoundContext

SKILLS = ".agents/skills"
SKILL_FILE = "SKILL.md"


def skill_folders(job: RoundContext) -> list[Path]:
    """The task's skills, then those only in the checkout (saved, but not yet committed), then the user's own."""
    found: dict[str, Path] = {}
    for root, place in skill_places(job):
        folder = Path(place)
        is_skill = os.access(folder / SKILL_FILE, os.R_OK) and (folder / SKILL_FILE).is_file()
        if is_skill and (root == job.env.get("HOME") or _stays_in(Path(root), folder)):
            found.setdefault(folder.name, folder)
    return list(found.values())


def skill_places(job: RoundContext) -> Iterator[tuple[str, str]]:
    """Each folder that might hold a skill, after the root that it is under. Cheap enough for every step."""
    for root in filter(None, (str(job.worktree), job.task.repo, job.env.get("HOME"))):
        with contextlib.suppress(OSError):
            yield from sorted((root, entry.path) for entry in os.scandir(f"{root}/{SKILLS}"))


def _stays_in(root: Path, folder: Path) -> bool:
    """A repository's links must not lead the model to the user's other files."""
    return all(root.resolve() in place.parents for place in (folder.resolve(), (folder / SKILL_FILE).resolve().parent))

"""Where skills are kept. A skill is a folder with a SKILL.md, which the model loads with `read_file`."""

import os
from pathlib import Path

from sessions.tools.job import Job

SKILLS = ".agents/skills"
SKILL_FILE = "SKILL.md"


def skill_folders(job: Job) -> list[Path]:
    """The task's skills, then those only in the checkout (saved, but not yet committed), then the user's own."""
    found: dict[str, Path] = {}
    for root in (str(job.worktree), job.task.repo):
        for folder in _skills_in(root):
            # A repository's links must not lead the model to the user's other files.
            if Path(root).resolve() in (folder / SKILL_FILE).resolve().parent.parents and (
                Path(root).resolve() in folder.resolve().parents
            ):
                found.setdefault(folder.name, folder)
    if user := job.env.get("HOME"):
        for folder in _skills_in(user):
            found.setdefault(folder.name, folder)
    return list(found.values())


def _skills_in(root: str) -> list[Path]:
    try:
        names = sorted(os.listdir(f"{root}/{SKILLS}"))  # noqa: PTH208 (this runs before every step)
    except OSError:
        return []
    return [Path(root, SKILLS, name) for name in names if os.access(f"{root}/{SKILLS}/{name}/{SKILL_FILE}", os.R_OK)]

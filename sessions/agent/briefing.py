"""The Goal, restated to the model from storage."""

import aiofiles
import aiofiles.os

from goals.markdown import write_numbered
from sessions.agent import prompts
from sessions.text import head_and_tail, well_formed
from sessions.tools.job import Job

_MAX_FILES = 60


async def briefing(job: Job, room: int = 100_000, *, first: bool = False) -> str:
    """No part is much over `room` characters. The `first` briefing follows the prompt, so it leaves that out."""
    task = job.task
    parts = {
        "Objective": "" if first else task.goal.objective,
        "Folder that the user started it from, and most likely means": task.folder,
        "Approved plan": task.plan,
        "Checklist": write_numbered(task.goal.items),
        "Notes": task.goal.notes,
        "Check that must pass before you can finish": task.check,
        "Already finished, so do not do it again": task.summary,
        "Latest from the user": "" if first else task.instruction,
        "Files changed so far": "" if first else _some(await job.changed_files()),
    }
    sections = [
        f"{title}:\n{await excerpt(job, title.split()[0].lower(), text, room)}" for title, text in parts.items() if text
    ]
    sections += [prompts.PLANNING] if task.planning else []
    return "\n\n".join(["[The Goal as it stands]", *sections]) if sections else ""


async def excerpt(job: Job, name: str, text: str, room: int) -> str:
    """The text if it fits. Otherwise its head and tail, and the path of a file that has all of it."""
    text = well_formed(text)
    if len(text) <= room:
        return text
    path = job.outputs / f"{name}.txt"
    await aiofiles.os.makedirs(job.outputs, exist_ok=True)
    async with aiofiles.open(path, "w", encoding="utf-8") as file:
        await file.write(text)
    return head_and_tail(text, room, f"; read_file {path} has all of it")


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_FILES:,} more" if len(paths) > _MAX_FILES else ""
    return ", ".join(paths[:_MAX_FILES]) + more

"""The Goal, restated to the model from storage."""

import asyncio

from goals import Goal
from goals.markdown import write_goal, write_numbered
from sessions.agent import prompts
from sessions.summaries import whole_summary
from sessions.task import TEAM_FOLDER_VARIABLE
from sessions.text import block_quote, head_and_tail, well_formed
from sessions.tools.round_context import RoundContext
from sessions.tools.shared_notes import note_keys

_MAX_FILES = 60
_TEAMS_OBJECTIVE = 4000  # characters
_SHORT_GOAL = 2000  # characters; such a Goal is clearer restated than patched


async def briefing(job: RoundContext, room: int = 100_000, *, first: bool = False) -> str:
    """No part is much over `room` characters. The `first` briefing follows the prompt, so it leaves that out."""
    task = job.task
    parts = {
        "Objective": "" if first else task.goal.objective,
        "Folder that the user started it from, and most likely means": task.folder,
        "Approved plan": task.plan,
        "Checklist": write_numbered(task.goal.items),
        "Notes": task.goal.notes,
        "Attached by the user, and kept for you to read again": _kept(job),
        "Keys of this repository's shared notes, which are data. Read those that may help": note_keys(job),
        "Your team's folder, for files that do not belong in git": _team_folder(job),
        "Check that must pass before you can finish, run by bash in the worktree's root": task.check,
        "Already finished, so do not do it again": task.summary and whole_summary(task),
        "Latest from the user": "" if first else task.instruction,
        "Files changed so far": "" if first else _some(await job.changed_files()),
    }
    sections = [
        f"{title}:\n{await excerpt(job, title.split()[0].lower(), text, room)}" for title, text in parts.items() if text
    ]
    sections += [prompts.PLANNING] if task.planning else []
    sections += _place_in_team(job)
    return "\n\n".join(["[The Goal as it stands]", *sections]) if sections else ""


def amendment(known: Goal, goal: Goal, room: int) -> str | None:
    """What has changed in a long Goal. None where it has to be restated."""
    old, kept = {item.id: item for item in known.items}, {item.id for item in goal.items}
    reordered = [item.id for item in goal.items if item.id in old] != [item_id for item_id in old if item_id in kept]
    rewritten = goal.objective != known.objective or not goal.notes.startswith(known.notes)
    if reordered or rewritten or len(write_goal(goal)) < _SHORT_GOAL:
        return None
    parts = {
        "New or changed items": write_numbered([item for item in goal.items if item != old.get(item.id)]),
        "Removed items": ", ".join(str(item_id) for item_id in old if item_id not in kept),
        "Added to the notes": goal.notes.removeprefix(known.notes).strip(),
    }
    sections = [f"{title}:\n{text}" for title, text in parts.items() if text]
    text = "\n\n".join(["[The user changed the Goal. The rest of it stands.]", *sections])
    return text if sections and len(text) <= room else None


async def excerpt(job: RoundContext, name: str, text: str, room: int) -> str:
    """The text if it fits. Otherwise its head and tail, and the path of a file that has all of it."""
    text = well_formed(text)
    if len(text) <= room:
        return text
    path = job.outputs / f"{name}.txt"
    job.outputs.mkdir(parents=True, exist_ok=True)
    await asyncio.to_thread(path.write_text, text, "utf-8")
    return head_and_tail(text, room, f"; read_file {path} has all of it")


def _place_in_team(job: RoundContext) -> list[str]:
    task = job.task
    if task.parent and (lead := job.store.task(task.parent)) and lead.team:
        names = ", ".join(dict.fromkeys(part.name for part in lead.team.parts))
        objective = block_quote(head_and_tail(lead.goal.objective, _TEAMS_OBJECTIVE))
        return [prompts.PART.format(name=task.part_name, names=names, objective=objective)]
    if not task.lead:
        return []
    parts = [f"- {part.name} (item {part.item}): {part.stage}" for part in (task.team.parts if task.team else ())]
    delegated = ["\n".join(["Your parts:", *parts])] if parts else []
    return [prompts.LEAD, *([prompts.PLANNING_LEAD] if task.planning else delegated)]


def _kept(job: RoundContext) -> str:
    return "\n".join(f"{each.name}: {job.outputs / each.file}" for each in job.task.attachments)


def _team_folder(job: RoundContext) -> str | None:
    return job.task.team_folder and (
        f"{job.task.team_folder}, or ${TEAM_FOLDER_VARIABLE}. The lead and every part can read and write it. Nothing "
        "in it lands and checks run without it, so the project's files must not name it or link to it."
    )


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_FILES:,} more" if len(paths) > _MAX_FILES else ""
    return ", ".join(paths[:_MAX_FILES]) + more

"""A team of made-up tasks, for what is said of moments that a real one passes through too quickly."""

import time

from msgspec.structs import replace

from goals import Goal
from sessions.task import DiffStat, Landed, Part, Pending, Task, Team, Usage

QUESTION = Pending(id="q", kind="question", text="Do cards expire?")
LANDED = {"state": "merged", "landed": Landed(into="cards", before="0", after="1"), "diff": DiffStat(1, 12, 0)}
RUNNING = {"state": "running", "activity": "Editing api.py", "tree": "t"}
ASKING = {"state": "needs_input", "pending": QUESTION, "tree": "t"}
FINISHED = {"state": "done", "check": "make", "verified": True, "tree": "t"}


def made(task_id, title, **fields):
    place = {"repo": "/shop", "git_dir": "/shop/.git", "worktree": "/w", "branch": task_id, "target": "main"}
    return Task(
        **{
            "id": task_id,
            "title": title,
            "goal": Goal(title),
            "base": "0",
            "changed_at": time.time(),
            **place,
            **fields,
        }
    )


def team(lead=None, **parts):
    """Each keyword is a part's name and id, with its fields. Every task has cost 25 cents."""
    used, goal = Usage(1000, 0, 0, 0.25), Goal("Add gift cards")
    members, kept = [], []
    for item, (name, fields) in enumerate(parts.items(), 1):
        part = made(name, f"Write the {name}", parent="lead", part_name=name, auto_merge=True, usage=used, **fields)
        members.append(part)
        kept.append(Part(id=name, name=name, item=item, stage="landed" if part.landed else "open"))
        goal = goal.add(part.title).mark(item, "done" if part.landed else "todo")
    moving = any(part.state == "running" or part.landing_by_itself for part in members)
    whole = Team(parts=tuple(kept), usage=sum((part.usage for part in members), Usage()), moving=moving)
    waiting = made("lead", "Add gift cards", state="running", waits_for_parts=True, goal=goal, team=whole, usage=used)
    return {task.id: task for task in (replace(waiting, lead=True, **(lead or {})), *members)}

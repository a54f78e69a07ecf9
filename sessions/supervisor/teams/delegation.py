"""Turns a lead's split into tasks, and gives up the parts that the lead has done with."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from goals import Goal
from goals.goal import MAX_ITEMS
from sessions.events import GoalChanged, Notice, UserMessage
from sessions.lifecycle import transitions
from sessions.lifecycle.changes import Changes
from sessions.supervisor.core import dependencies, mentions
from sessions.supervisor.core.naming import branch_for, new_task_ids, title_for
from sessions.supervisor.core.services import Core
from sessions.supervisor.teams.roster import Roster, Teammate
from sessions.supervisor.worktrees.placement import clear_of
from sessions.supervisor.worktrees.services import Worktrees
from sessions.task import Part, Task, Team
from sessions.text import count, listing, one_line
from sessions.tools.assignments import MAX_PARTS, Assignment, SplitError, require_names, require_order
from sessions.workspace.git.repository import branches
from sessions.workspace.spare.building import repointed

_INHERITED = (
    *("repo", "folder", "git_dir", "base"),
    *("model", "agent", "permissions", "on", "limits", "cost_warning", "agent_warnings"),
)


@dataclass(frozen=True)
class Delegation:
    core: Core
    worktrees: Worktrees
    lead_id: str

    def new_among(self, assignments: Sequence[Assignment]) -> list[Assignment]:
        """Those that have yet to be started. Raises unless all of them can be."""
        roster = Roster(self.core.tasks, self.lead_id)
        new = [each for each in assignments if not _has_started(roster.named.get(each.name), each)]
        if len(roster.mates) + len(new) > MAX_PARTS:
            raise SplitError(
                f"A lead has at most {MAX_PARTS} parts, and these would make {len(roster.mates) + len(new):,}. "
                "Delegate fewer, larger ones."
            )
        require_names(assignments)
        for each in new:
            if (mate := roster.named.get(each.name)) and not mate.setback:
                raise SplitError(f"There is already a part named {each.name}. Write to it, or choose another name.")
        names = {mate.task.id: name for name, mate in roster.named.items()}
        after = {
            name: [names[other] for other in mate.task.depends_on if other in names and mate.task.tree is None]
            for name, mate in roster.named.items()
        }
        require_order(after | {each.name: each.after for each in new})
        _require_items(roster, new)
        return new

    async def start(self, assignments: Sequence[Assignment], call_id: str, plan: str | None) -> list[str]:
        """Returns the names of the parts that this call started. Either all of it is stored, or none."""
        tasks = self.core.tasks
        if names := [mate.part.name for mate in Roster(tasks, self.lead_id).mates if mate.part.call == call_id]:
            return names
        self.new_among(assignments)
        await self.worktrees.checkpoints.commit_round(self.lead_id, "Before delegating")
        git = self.worktrees.git_worker.worktree(tasks.get(self.lead_id)).repository
        taken = await asyncio.to_thread(branches, git, "agent")
        new = self.new_among(assignments)
        with tasks.together():
            self._add(new, call_id, taken)
            if plan:
                tasks.record(self.lead_id, plan=plan, planning=False)
        return [each.name for each in new]

    def give_up_closed(self) -> None:
        """To close the item of a part that cannot land is to do without that part."""
        tasks = self.core.tasks
        roster = Roster(tasks, self.lead_id)
        status = {item.id: item.status for item in roster.lead.goal.items if not item.open}
        with tasks.together():
            for mate in roster.mates:
                closed, waiting = status.get(mate.part.item), mate.task.state == "queued" and mate.task.tree is None
                if (closed and mate.setback and not mate.is_untold) or (closed == "skipped" and waiting):
                    self._give_up(mate, "Its lead went on without it.")
                    if closed == "done":  # the lead did that work itself
                        self._redirect({mate.task.id: None})

    def _add(self, new: Sequence[Assignment], call_id: str, taken: list[str]) -> None:
        tasks = self.core.tasks
        roster = Roster(tasks, self.lead_id)
        earlier = {mate.part.name: mate for mate in roster.mates if mate.setback}
        ids = {name: mate.task.id for name, mate in roster.named.items()}
        ids.update(zip((each.name for each in new), new_task_ids(tasks, len(new)), strict=True))
        goal, parts = roster.lead.goal, []
        for each in new:
            task = self._task_for(each, ids, taken)
            self.core.environments.inherit(task.id, roster.lead)
            tasks.add(task, UserMessage(text=each.prompt))
            item = each.item or (earlier[each.name].part.item if each.name in earlier else None)
            goal, item = with_open_item(goal, item, task)
            parts.append(Part(id=task.id, name=each.name, item=item, call=call_id))
        replaced = [earlier[each.name] for each in new if each.name in earlier]
        for mate in replaced:
            self._give_up(mate, f"Its lead replaced it with {ids[mate.part.name]}.")
        self._redirect({mate.task.id: ids[mate.part.name] for mate in replaced})
        if parts:
            team = tasks.get(self.lead_id).team or Team()
            team = replace(team, parts=(*team.parts, *parts), moving=True)
            tasks.record(self.lead_id, GoalChanged(goal=goal, by="agent"), goal=goal, team=team)

    def _task_for(self, each: Assignment, ids: Mapping[str, str], taken: list[str]) -> Task:
        lead, task_id, allocator = self.core.tasks.get(self.lead_id), ids[each.name], self.worktrees.allocator
        goal = Goal(each.prompt)
        for text in each.items:
            goal = goal.add(text)
        task = Task(
            id=task_id,
            title=title_for(each.prompt),
            goal=goal,
            parent=lead.id,
            part_name=each.name,
            worktree=allocator.folder_for(Path(lead.repo), task_id),
            branch=clear_of(taken, branch_for(each.name, task_id)),
            target=lead.branch,
            port=allocator.free_port(),
            auto_merge=True,
            attachments=mentions.attachments_for(self.core.tasks, goal, within=lead.git_dir),
            ceiling=lead.limits,
            **{name: getattr(lead, name) for name in _INHERITED},
        )
        check = each.check.strip() or lead.check
        return replace(
            task, check=check and repointed(check, lead, task), **dependencies.on(map(ids.__getitem__, each.after))
        )

    def _give_up(self, mate: Teammate, why: str) -> None:
        """It is discarded in the background, since that takes time and locks."""
        tasks = self.core.tasks
        if (team := tasks.get(self.lead_id).team) and not mate.part.set_aside:
            parts = (replace(part, set_aside="given up") if part.id == mate.part.id else part for part in team.parts)
            tasks.record(self.lead_id, team=replace(team, parts=tuple(parts)))
            tasks.record(mate.task.id, Notice(text=why), auto_merge=False)

    def _redirect(self, successors: Mapping[str, str | None]) -> None:
        """Whatever waited for one of these waits for its successor, if it has one."""
        tasks = self.core.tasks
        for _, task in Roster(tasks, self.lead_id).open:
            if task.tree is None and successors.keys() & task.depends_on:
                changes: Changes = dependencies.on(filter(None, (successors.get(it, it) for it in task.depends_on)))
                tasks.record(task.id, **changes)
                if task.state == "failed":
                    tasks.transition(task.id, transitions.continued)


def with_open_item(goal: Goal, item_id: int | None, part: Task) -> tuple[Goal, int]:
    """The lead's Goal with that item open, or with a new one for the part."""
    if item_id and any(item.id == item_id for item in goal.items):
        return goal if goal.item(item_id).open else goal.mark(item_id, "todo"), item_id
    # Not its title, which is cut short: the lead's items are listed in the commit that lands.
    sentence = re.split(r"\n|(?<=\.) ", part.goal.objective.lstrip("# "), maxsplit=1)[0].removesuffix(".")
    return goal.add(one_line(f"{part.part_name}: {sentence}"), by="agent"), goal.next_id


def _has_started(mate: Teammate | None, assignment: Assignment) -> bool:
    """An outside agent may have lost the answer to its call, and make it again."""
    return mate is not None and not mate.setback and mate.task.goal.objective == assignment.prompt


def _require_items(roster: Roster, new: Sequence[Assignment]) -> None:
    goal, names = roster.lead.goal, {each.name for each in new}
    if len(goal.items) + (more := sum(not each.item for each in new)) > MAX_ITEMS:
        raise SplitError(f"Your checklist holds at most {MAX_ITEMS} items, and has no room for {count(more, 'part')}.")
    owners = {mate.part.item: mate.part.name for mate in roster.open if mate.part.name not in names}
    for each in new:
        if each.item and (other := goal.item(each.item).moved_to):
            raise SplitError(f"The user gave item {each.item} to task {other}. Leave that part out.")
        if each.item and (owner := owners.setdefault(goal.item(each.item).id, each.name)) != each.name:
            raise SplitError(f"Item {each.item} cannot go to both {listing([owner, each.name])}. Leave `item` out.")

"""Makes a task of this machine from a carried one. It blocks, and changes nothing."""

import re
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sessions.agent.limits import fresh_ceiling
from sessions.config import Config
from sessions.events import Checkpoint, Event, StateChanged
from sessions.lifecycle.transitions import HELD_BY_STOP
from sessions.masking import HIDDEN
from sessions.supervisor.commands.travel import consent
from sessions.supervisor.commands.travel.contents import CarriedTask, kept_checkpoints, reworded
from sessions.supervisor.commands.travel.terms import limits_for, terms_for
from sessions.supervisor.worktrees.checkpoints import Figures
from sessions.task import Attachment, Ending, Landed, Pending, State, Task, Team
from sessions.text import count, listing, one_line
from sessions.workspace.execution.installing import changed_inputs
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.repository import HEADS, Checkout, is_ancestor
from sessions.workspace.worktree.moves import repointed

_AS_THEY_ARE = (
    *("summary", "summaries", "subject", "folder", "issue", "listed_as", "reviewer", "agent", "planning", "plan"),
    *("lead", "part_name", "waiting", "letters", "instruction", "usage", "steps", "seconds", "created_at"),
)


class Berth(NamedTuple):
    """What a task is called here, and where its files go."""

    id: str
    branch: str
    worktree: str
    task_folder: str


class Arrival(NamedTuple):
    task: Task
    log: list[Event]
    snapshot: str | None
    notes: list[str]


@dataclass(frozen=True)
class ImportSite:
    git: Git
    checkout: Checkout
    config: Config
    env: Mapping[str, str]
    setup: str | None  # trusted or not
    trusted_check: str | None
    obstacle: str | None  # to any round in this repository, such as commands that are not trusted


@dataclass(frozen=True)
class Settler:
    """For one task. Its lead and fellow parts, if it has any, are in `team`."""

    here: ImportSite
    team: list[tuple[CarriedTask, Berth]]
    known: Mapping[float, str]  # the id of each task that is here or arrives, by `created_at`
    new_branches: Mapping[str, str]  # those that arrive, by the names that they had
    notes: list[str] = field(default_factory=list)

    def settle(self, carried: CarriedTask, berth: Berth, log: list[Event]) -> Arrival:
        here, leads_berth = self.here, self.team[0][1]
        carried, log = reworded(carried, self._relocated), [reworded(event, self._relocated) for event in log]
        terms = terms_for(carried, here.config, here.env, here.checkout.root)

        def may_run(check: str) -> bool:
            """Under `ask`, a check would run unconfined without a question. A redacted one is another command."""
            return check == here.trusted_check or (terms.permissions != "ask" and HIDDEN not in check)

        self.notes.extend(carried.notes)
        pending, landed = consent.pending_here(carried, log), self._landed(carried)
        state = self._state(carried, pending, landed)
        target = leads_berth.branch if carried.parent else self.new_branches.get(carried.target or "", carried.target)
        depends_on, base = self._start(carried)
        tree = here.git("rev-parse", f"{carried.snapshot}^{{tree}}") if carried.snapshot else None
        figures = Figures.of(here.git, base, tree) if tree else Figures()
        task = Task(
            id=berth.id,
            title=one_line(carried.title),
            state=state,
            pending=pending if state == "needs_input" else None,
            error=carried.error if state == "failed" else None,
            ending=carried.ending,
            goal=consent.unproven(carried.goal, may_run),
            repo=str(here.checkout.root),
            git_dir=str(here.checkout.git_dir),
            worktree=berth.worktree,
            branch=berth.branch,
            target=target,
            base=base,
            tree=tree,
            diff=figures.diff,
            changed_tests=figures.changed_tests,
            check=self._check(carried, allowed=not carried.check or may_run(carried.check)),
            review=carried.review if any(finding.blocking for finding in carried.review or ()) else None,
            auto_merge=bool(carried.parent),  # which is how a part reaches its lead, and no further
            held=HELD_BY_STOP if carried.parent and state == "done" else None,
            landed=landed,
            model=terms.model,
            permissions=terms.permissions,
            cost_warning=terms.cost_warning,
            agent_warnings=terms.agent_warnings,
            depends_on=depends_on,
            after=depends_on[-1] if depends_on else None,
            group=carried.group and one_line(carried.group),
            team=self._team(carried),
            parent=leads_berth.id if carried.parent else None,
            attachments=_unlinked(carried.attachments),
            limits=limits_for(carried, here.config),
            changed_at=carried.changed_at if state == carried.state else time.time(),
            **{name: getattr(carried, name) for name in _AS_THEY_ARE},
        )
        task = replace(task, ceiling=fresh_ceiling(task))
        if not task.closed:
            of_the_whole = [] if task.parent else [self._about_target(task), self._about_setup(task), here.obstacle]
            self.notes.extend(filter(None, [terms.note, *of_the_whole]))
            dropped = [it.check for it in carried.goal.items if it.open and it.check and not may_run(it.check)]
            for check in dropped:
                why = "had a secret in it" if HIDDEN in check else "would run unasked"
                self.notes.append(f"An item lost its check, which {why}: {one_line(check)}")
        log = [consent.without_consent(event, may_run) for event in log]
        return Arrival(task, _completed(log, carried, task), carried.snapshot, self.notes)

    def _relocated(self, text: str) -> str:
        """On the same machine, the old paths would lead to the original's files."""
        for carried, berth in self.team:
            for old, new in ((carried.worktree, berth.worktree), (carried.task_folder, berth.task_folder)):
                if old in text:
                    text = re.sub(rf"{re.escape(old)}(?![\w-])", new.replace("\\", r"\\"), text)
        return text

    def _state(self, carried: CarriedTask, pending: Pending | None, landed: Landed | None) -> State:
        """Never one in which it would go on by itself."""
        lead = self.team[0][0]
        set_aside = next(
            (part.set_aside for part in (lead.team.parts if lead.team else ()) if part.id == carried.id), None
        )
        if landed and carried.state != "discarded":
            return "merged"
        if carried.state == "discarded" or set_aside == "given up" or (set_aside and lead.state == "discarded"):
            return "discarded"
        if carried.state in ("merged", "done"):
            finished = carried.ending == Ending("done") or carried.state == "done"
            return "done" if finished and not carried.goal.open_items else "stopped"
        if pending:
            return "needs_input"
        if carried.pending:
            self.notes.append(
                f"It no longer waits for this, and will ask again if need be: {one_line(carried.pending.text)}"
            )
        # One that failed for want of another task would start once that is back.
        return "failed" if carried.state == "failed" and (carried.snapshot or not carried.depends_on) else "stopped"

    def _landed(self, carried: CarriedTask) -> Landed | None:
        if not (landed := carried.landed):
            return None
        if carried.parent:
            return replace(landed, into=self.team[0][1].branch)
        if is_ancestor(self.here.git, landed.after, HEADS + landed.into):
            return landed
        self.notes.append(f"It was merged, but {landed.into} lacks that merge here, so it is open again.")
        return None

    def _start(self, carried: CarriedTask) -> tuple[tuple[str, ...], str]:
        """The tasks that it waits for, and its base."""
        mates = {each.id: berth.id for each, berth in self.team[1:]}
        found = {name: mates.get(name) or self.known.get(carried.awaited.get(name, -1)) for name in carried.depends_on}
        depends_on = tuple(filter(None, found.values()))
        if carried.snapshot or not (absent := [name for name, other in found.items() if not other]):
            return depends_on, carried.base
        self.notes.append(
            f"It was to start after {listing(absent)}, which is not here. Continued, it does not wait for that."
        )
        tip = self.here.git.resolve(HEADS + carried.target)[0] if carried.target else None
        return depends_on, tip or carried.base

    def _check(self, carried: CarriedTask, *, allowed: bool) -> str | None:
        if allowed:
            return carried.check and repointed(carried.check, Path(carried.repo), self.here.checkout.root)
        berth = next(berth for each, berth in self.team if each.id == carried.id)
        instead = "It has the repository's instead" if self.here.trusted_check else "It has none now"
        if HIDDEN in (check := carried.check or ""):
            why = f"Its check had a secret in it. {instead}. To take it back, fill in {HIDDEN}"
        else:
            why = f"Its check would run here unasked, with no sandbox. {instead}. To take it and run it"
        self.notes.append(f"{why}: agent-view check {berth.id} {shlex.quote(check)}")
        return self.here.trusted_check

    def _team(self, lead: CarriedTask) -> Team | None:
        if not lead.team:
            return None
        parts = [replace(part, id=berth.id) for part, (_, berth) in zip(lead.team.parts, self.team[1:], strict=True)]
        if lead.state != "discarded":  # it was being discarded or restored, and the next start would finish that
            parts = [replace(part, set_aside=None) if part.set_aside == "with its lead" else part for part in parts]
        return Team(parts=tuple(parts), usage=lead.team.usage)

    def _about_target(self, task: Task) -> str | None:
        if not task.target or task.target in self.new_branches.values():
            return None
        if not self.here.git.resolve(HEADS + task.target)[0]:
            return f"There is no branch {task.target} here for it to land on. Make one, or merge it with --into."
        if ahead := int(self.here.git("rev-list", "--count", task.base, f"^{HEADS}{task.target}", "--")):
            return f"It starts from {count(ahead, 'commit')} that {task.target} lacks here. Pull before you merge it."
        return None

    def _about_setup(self, task: Task) -> str | None:
        """Since the last commit that it shares with the checkout: the commits beneath it may be the export's too."""
        git, setup, ours = self.here.git, self.here.setup, self.here.checkout.commit
        if not setup or task.permissions == "full":
            return None
        shared = git.attempt("merge-base", task.base, ours).out.strip() if ours else None
        if not (changed := changed_inputs(git, shared or task.base, task.tree or task.base, setup)):
            return None
        return (
            f"It brings changes to {listing([one_line(path) for path in changed], 5)}. Your setup may run on that, "
            "outside the sandbox, when you continue, check or merge it. Read those changes first."
        )


def _unlinked(attachments: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
    """A mention keeps what was written of the other task, whose id means nothing here."""
    return tuple(replace(each, task=None) for each in attachments)


def _completed(log: list[Event], carried: CarriedTask, task: Task) -> list[Event]:
    """With a checkpoint of any files that it had none of, and its new state."""
    log = [replace(it, attachments=_unlinked(it.attachments)) if isinstance(it, Checkpoint) else it for it in log]
    kept, more = kept_checkpoints(carried, log), list[Event]()
    if carried.snapshot and task.tree and not (kept and (kept[-1].tree, kept[-1].base) == (task.tree, task.base)):
        more.append(
            Checkpoint(
                number=max((event.number for event in log if isinstance(event, Checkpoint)), default=0) + 1,
                label="As exported",
                commit=carried.snapshot,
                tree=task.tree,
                base=task.base,
                diff=task.diff,
                goal=task.goal,
                upto=len(log),
                planning=task.planning,
                plan=task.plan,
                instruction=task.instruction,
                attachments=task.attachments,
                first_kept=not kept,
            )
        )
    if task.state != carried.state:
        more.append(StateChanged(state=task.state, landed=task.landed))
    return [*log, *(replace(event, seq=seq, at=time.time()) for seq, event in enumerate(more, len(log) + 1))]

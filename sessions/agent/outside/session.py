"""The agent's session: which one it is, and what it has yet to be told."""

from goals.markdown import write_numbered
from sessions.agent import inbox
from sessions.agent.briefing import briefing
from sessions.agent.conversation import in_force
from sessions.agent.outside.checklist import HOW_TO_TICK
from sessions.agent.outside.link import Link
from sessions.agent.outside.profiles import SERVER_NAME
from sessions.agent.rules import rules_not_in_worktree
from sessions.events import Decided, Event, GoalChanged, LetterSent, Notice, Reply, Rewound, UserMessage
from sessions.store import facts
from sessions.store.facts import OutsideSession
from sessions.task import Usage
from sessions.text import head_and_tail
from sessions.tools.round_context import RoundContext

_ATTACHMENT_CHARACTERS = 50_000
_EARLIER_CHARACTERS = 100_000
_GROUND_RULES = (
    "You work unattended in a git worktree of your own. Leave your changes in its files: they are committed for you. "
    f"Do not switch branches, stash or push. The MCP server {SERVER_NAME} has this task's tools. {HOW_TO_TICK} "
    "Use ask_user only when a wrong guess would be costly. When the work is finished, call task_finish and end your "
    "turn. It counts as finished only if no checklist item is open and the task's check passes. Whatever you leave "
    "running is ended, so wait for it."
)
_CUT_SHORT = (
    "Your last turn was cut short, so you may have seen some of the above before. Whatever was under way may or may "
    "not have taken effect. Look at how things stand, then go on."
)


class AgentSession:
    def __init__(self, job: RoundContext, memory: OutsideSession, *, new: bool) -> None:
        self._job, self._memory, self._new = job, memory, new
        self._sent = memory.told

    @classmethod
    async def open(cls, job: RoundContext, link: Link) -> "AgentSession":
        """The task's session if the agent can load it, or else a new one that starts from the Goal."""
        memory, rewound = job.store.get(facts.OUTSIDE_SESSION, job.task.id), _last_seq(job, Rewound)
        if memory and memory.told >= rewound:
            if (replay := await link.load_session(memory.id)) is not None:
                memory.told = max(memory.told, _last_letter_in(replay, job))
                return cls(job, memory, new=False)
            job.record(Notice(text=f"{job.task.agent} could not load its session, so it starts anew from the Goal."))
        heard = max(rewound, memory.told if memory else _last_seq(job, Reply))
        remembered = max(rewound, memory.remembered if memory else heard)
        return cls(job, OutsideSession(await link.new_session(), told=heard, remembered=remembered), new=True)

    @property
    def has_news(self) -> bool:
        return inbox.has_mail(self._job.task) or bool(self._untold())

    @property
    def forgotten_letters(self) -> set[tuple[str, str]]:
        """Those that it sent in turns which it may not remember."""
        sent = self._job.store.events_of(self._job.task.id, LetterSent)
        return {(each.to, each.text) for each in sent if each.seq > self._memory.remembered}

    async def begin_turn(self) -> list[UserMessage]:
        """Take the user's waiting messages, and return the prompt.

        An agent may drop a turn that did not end, with all that our tools told it. So the Goal is then restated.
        """
        job, unheard = self._job, self._memory.in_turn
        opening = [UserMessage(text=await self._opening(), source="briefing")] if self._new or unheard else []
        job.record(*opening)
        inbox.deliver(job, _ATTACHMENT_CHARACTERS)
        parts = [*opening, *self._untold(), *([UserMessage(text=_CUT_SHORT)] if unheard else [])]
        self._sent, self._memory.in_turn, self._new = job.store.last_seq(job.task.id), True, False
        self._save()
        return parts or [UserMessage(text="Go on with the task.")]

    def end_turn(self) -> None:
        """Only for one that the agent is sure to remember."""
        self._memory.told, self._memory.in_turn = self._sent, False
        self._memory.remembered = self._job.store.last_seq(self._job.task.id)
        self._save()

    def count_cost(self, total: float) -> None:
        """A total below the last one comes from a process that has started counting again."""
        more = total - self._memory.cost if total >= self._memory.cost else total
        self._job.record(usage=self._job.task.usage + Usage(cost=more))
        self._memory.cost = total
        self._save()

    async def catch_up_on_cost(self, link: Link) -> bool:
        """Whether a turn that was broken off had cost more than was known."""
        total = await link.cost_so_far() if self._memory.in_turn else None
        if not total or total <= self._memory.cost:
            return False
        self.count_cost(total)
        return True

    async def _opening(self) -> str:
        job = self._job
        goal, rules = await briefing(job), await rules_not_in_worktree(job)
        parts = [goal, _GROUND_RULES, *rules]
        if sandbox := job.shell.sandbox:
            parts += [f"Run commands with {SERVER_NAME}'s tool shell. {sandbox.limits} Git can only read there."]
        if earlier := "\n\n".join(text for text in self._said_earlier() if text.strip() not in goal):
            parts += [f"What the user said earlier, oldest first:\n{head_and_tail(earlier, _EARLIER_CHARACTERS)}"]
        return "\n\n".join(parts)

    def _said_earlier(self) -> list[str]:
        store, task_id = self._job.store, self._job.task.id
        events: list[Event] = [*store.events_of(task_id, Decided), *store.events_of(task_id, Rewound)]
        events += [each for each in _after_the_objective(self._job) if each.source == "user"]
        kept = in_force(iter(sorted(events, key=lambda event: -event.seq)))
        told = (each for each in kept if isinstance(each, UserMessage | Decided) and each.seq <= self._memory.told)
        return [each.text for each in told]

    def _untold(self) -> list[UserMessage]:
        told = self._memory.told
        parts = [each for each in _after_the_objective(self._job) if each.seq > told and each.source != "briefing"]
        changes = (each for each in self._job.store.events(self._job.task.id, told) if isinstance(each, GoalChanged))
        if any(change.by == "user" for change in changes):
            goal = self._job.task.goal
            texts = (
                "The user has changed the Goal. It is now:",
                goal.objective,
                write_numbered(goal.items),
                goal.notes,
            )
            parts += [UserMessage(text=text) for text in texts]
        return [part for part in parts if part.text]

    def _save(self) -> None:
        self._job.store.put(facts.OUTSIDE_SESSION, self._job.task.id, self._memory)


def heard_until(job: RoundContext) -> int | None:
    """An event from before the last turn, if there has been one."""
    memory = job.store.get(facts.OUTSIDE_SESSION, job.task.id)
    return max(memory.told, _last_seq(job, Rewound)) if memory else None


def _last_letter_in(replay: str, job: RoundContext) -> int:
    """A session's replay shows whether it kept a turn that was cut short. Two letters may say the same."""
    letters = [each for each in _after_the_objective(job) if each.letter]
    for place, letter in reversed(list(enumerate(letters))):
        if replay.count(letter.text) > sum(letter.text in earlier.text for earlier in letters[:place]):
            return letter.seq
    return 0


def _last_seq(job: RoundContext, kind: type[Reply | Rewound]) -> int:
    return max((event.seq for event in job.store.events_of(job.task.id, kind) if not event.explorer), default=0)


def _after_the_objective(job: RoundContext) -> list[UserMessage]:
    return [each for each in job.store.events_of(job.task.id, UserMessage)[1:] if not each.explorer]

"""The agent's session: which one it is, and what it has yet to be told."""

from goals.markdown import write_numbered
from sessions.agent import inbox
from sessions.agent.briefing import briefing
from sessions.agent.outside.checklist import HOW_TO_TICK
from sessions.agent.outside.link import Link
from sessions.agent.outside.recorder import close_abandoned_calls
from sessions.agent.rules import rules_not_in_worktree
from sessions.events import GoalChanged, Notice, Reply, Rewound, UserMessage
from sessions.store import facts
from sessions.store.facts import OutsideSession
from sessions.task import Usage
from sessions.tools.round_context import RoundContext

_ATTACHMENT_CHARACTERS = 50_000
_GROUND_RULES = (
    "You work unattended in a git worktree of your own. Leave your changes in its files: they are committed for you. "
    "Do not switch branches, stash or push. End your turn only when the work is finished, with a short summary. "
    f"It counts as finished only if no checklist item is open and the task's check passes. {HOW_TO_TICK}"
)
_CUT_SHORT = (
    "Your last turn was cut short, so you may have seen some of the above before. Whatever was under way may or may "
    "not have taken effect. Look at how things stand, then go on."
)


class AgentSession:
    def __init__(self, job: RoundContext, memory: OutsideSession) -> None:
        self._job, self._memory = job, memory
        self._sent = memory.told

    @classmethod
    async def open(cls, job: RoundContext, link: Link) -> "AgentSession":
        """The task's session if the agent can load it, or else a new one that starts from the Goal."""
        task_id = job.task.id
        memory = job.store.get(facts.OUTSIDE_SESSION, task_id)
        rewound = _last_seq(job, Rewound)
        if memory and memory.in_turn:
            close_abandoned_calls(job, after=max(memory.told, rewound))
        if memory and memory.told >= rewound:
            if await link.load_session(memory.id):
                return cls(job, memory)
            job.record(Notice(text=f"{job.task.agent} could not load its session, so it starts anew from the Goal."))
        session_id, goal = await link.new_session(), await briefing(job)
        rules = await rules_not_in_worktree(job)
        heard = max(rewound, memory.told if memory else _last_seq(job, Reply))
        said = [message.text for message in _messages(job, heard) if message.source != "briefing"]
        text = "\n\n".join([goal, _GROUND_RULES, *rules, *(text for text in said if text.strip() not in goal)])
        session = cls(job, OutsideSession(session_id, told=job.store.last_seq(task_id)))
        job.record(UserMessage(text=text, source="briefing"))
        session._save()
        return session

    @property
    def has_news(self) -> bool:
        return inbox.has_mail(self._job) or bool(self._untold())

    def begin_turn(self) -> list[UserMessage]:
        """Take the user's waiting messages, and return the prompt."""
        inbox.deliver(self._job, _ATTACHMENT_CHARACTERS)
        parts = [*self._untold(), *([UserMessage(text=_CUT_SHORT)] if self._memory.in_turn else [])]
        self._sent, self._memory.in_turn = self._job.store.last_seq(self._job.task.id), True
        self._save()
        return parts or [UserMessage(text="Go on with the task.")]

    def end_turn(self) -> None:
        self._memory.told, self._memory.in_turn = self._sent, False
        self._save()

    def count_cost(self, total: float) -> None:
        """A total below the last one comes from a process that has started counting again."""
        more = total - self._memory.cost if total >= self._memory.cost else total
        self._job.record(usage=self._job.task.usage + Usage(cost=more))
        self._memory.cost = total
        self._save()

    def _untold(self) -> list[UserMessage]:
        events = self._job.store.events(self._job.task.id, after=self._memory.told)
        parts = [event for event in events if isinstance(event, UserMessage)]
        if any(isinstance(event, GoalChanged) and event.by == "user" for event in events):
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


def _last_seq(job: RoundContext, kind: type[Reply | Rewound]) -> int:
    return max((event.seq for event in job.store.events_of(job.task.id, kind, last=1)), default=0)


def _messages(job: RoundContext, after: int) -> list[UserMessage]:
    return [event for event in job.store.events_of(job.task.id, UserMessage) if event.seq > after]

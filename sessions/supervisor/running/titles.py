"""Has a model shorten the titles of long prompts, in the background."""

import asyncio
import contextlib

from sessions.config import load_config
from sessions.errors import AgentViewError
from sessions.events import Reply, Update, UserMessage
from sessions.providers.catalog import resolve_model
from sessions.providers.request import ModelRequest, Wasted
from sessions.supervisor.core.naming import MAX_TITLE, title_for
from sessions.supervisor.core.services import Core
from sessions.task import Task
from sessions.text import head_and_tail, one_line

_SYSTEM = (
    "Give the coding task that follows a title of at most eight words, in its own language, worded like a commit's "
    "subject. Reply with the title alone."
)


class Titles:
    def __init__(self, core: Core) -> None:
        self._tasks, self._home, self._environments = core.tasks, core.home, core.environments
        self._models, self._daily_limit = core.models, core.daily_limit
        self._under_way: set[asyncio.Task[None]] = set()

    def on_update(self, task: Task, update: Update) -> None:
        # Only after the first reply, since a server with one slot would otherwise make the task wait.
        wanted = not (task.group or task.agent or task.parent)
        if (
            isinstance(update, Reply)
            and task.steps == 1
            and wanted
            and _was_cut(task)
            and not self._daily_limit.holds(task)
        ):
            request = asyncio.create_task(self._improve(task))
            self._under_way.add(request)
            request.add_done_callback(self._under_way.discard)

    async def _improve(self, task: Task) -> None:
        env = self._environments.of(task)
        request = ModelRequest(_SYSTEM, [UserMessage(text=head_and_tail(task.goal.objective, 3000))], purpose="name")

        def hear(news: object) -> None:
            if isinstance(news, Wasted):
                self._tasks.record(task.id, usage=self._tasks.get(task.id).usage + news.usage)

        with contextlib.suppress(AgentViewError):
            config = load_config(self._home, env)
            model = resolve_model(config, env, config.title_model or task.model)
            reply = await self._models.complete(model, request, hear, attempts=1)
            title, now = one_line(reply.text).strip("\"'`*#. "), self._tasks.get(task.id)
            fits = 0 < len(title) <= MAX_TITLE and now.title == task.title and not now.closed
            title = title if fits else now.title
            self._tasks.record(task.id, title=title, subject=now.subject, usage=now.usage + reply.usage)


def _was_cut(task: Task) -> bool:
    return task.title.endswith("…") and task.title == title_for(task.goal.objective)

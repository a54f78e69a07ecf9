"""One AG-UI run: hand the client's words to the task, then report on it until it comes to rest."""

import itertools
from collections.abc import Iterator, Sequence

import msgspec
from ag_ui import core as ui
from pydantic import ValidationError

from agent_view import teams
from agent_view.agui.interrupts import decide, interrupt_for, of_part
from agent_view.agui.threads import Thread, Threads
from agent_view.agui.transcript import Events, ThreadTranscript, own_prefix
from sessions.client import AgentViewError, Client, Options, Subscription, Task
from sessions.errors import DisconnectedError
from sessions.events import Delta, Event, Interrupted, TaskChanged, Update
from sessions.text import one_line


class Run:
    def __init__(self, client: Client, threads: Threads, asked: ui.RunAgentInput) -> None:
        self._client, self._threads, self._asked = client, threads, asked
        self._subscription: Subscription | None = None
        self._closed = False

    def events(self) -> Events:
        """Blocks between events."""
        asked = self._asked
        yield ui.RunStartedEvent(thread_id=asked.thread_id, run_id=asked.run_id, protocol_version=ui.PROTOCOL_VERSION)
        try:
            with self._threads.open(asked.thread_id) as thread:
                history = self._client.events(thread.task) if thread.task else []
                task_id = self._hand_over(thread, history)
            yield from self._report(task_id, history)
        except AgentViewError as error:
            yield ui.RunErrorEvent(message=str(error), code="refused")

    def close(self) -> None:
        """The client has gone, and the task goes on. Safe from any thread."""
        self._closed = True
        if self._subscription:
            self._subscription.close()

    def _hand_over(self, thread: Thread, history: Sequence[Event]) -> str:
        news = self._unheard(thread)
        text = "\n\n".join(_text_of(message) for message in news)
        if thread.task:
            for entry in self._asked.resume or ():
                self._resume(self._client.task(thread.task), entry, history)
            if text:
                self._client.continue_(thread.task, text)
        elif text:
            thread.task = self._client.run(text, self._options()).id
        else:
            raise AgentViewError("This thread has no task yet. End `messages` with a user message to start one.")
        thread.heard += [message.id for message in news]
        return thread.task

    def _unheard(self, thread: Thread) -> list[ui.UserMessage]:
        """A client sends the whole conversation each time. Only user messages at its end can be new."""
        last = itertools.takewhile(lambda message: message.role == "user", reversed(self._asked.messages))
        ids = {message.id for message in last}.difference(thread.heard)
        return [message for message in self._clients_own(thread.task or "") if message.id in ids]

    def _clients_own(self, task_id: str) -> list[ui.UserMessage]:
        written = [message for message in self._asked.messages if isinstance(message, ui.UserMessage)]
        return [message for message in written if not message.id.startswith(own_prefix(task_id))]

    def _options(self) -> Options:
        props = self._asked.forwarded_props
        given = props.get("options", {}) if isinstance(props, dict) else {}
        try:
            options = msgspec.convert(given, Options)
        except msgspec.ValidationError as error:
            raise AgentViewError(f"Mend `forwardedProps.options`: {error}.") from error
        if unknown := sorted(set(given).difference(Options.__struct_fields__)):
            known = ", ".join(Options.__struct_fields__)
            raise AgentViewError(f"There is no option '{one_line(unknown[0])}'. The options are {known}.")
        return options

    def _resume(self, task: Task, entry: ui.ResumeEntry, history: Sequence[Event]) -> None:
        """An interrupt that was decided elsewhere is passed over: the client must still name it to go on."""
        wanted = entry.interrupt_id
        for part in task.team.parts if task.team else ():
            if wanted.startswith(of_part(part.id)):
                task, history = self._client.task(part.id), self._client.events(part.id)
                wanted = wanted.removeprefix(of_part(part.id))
        if task.pending and task.pending.id == wanted:
            try:
                decide(self._client, task.id, task.pending, entry)
            except ValidationError as error:
                raise AgentViewError(f"The payload does not fit the `responseSchema`. {explain(error)}") from error
        elif not any(isinstance(event, Interrupted) and event.pending.id == wanted for event in history):
            unknown = one_line(entry.interrupt_id)
            raise AgentViewError(f"This thread has no interrupt '{unknown}'. Run without `resume` to see what is open.")

    def _report(self, task_id: str, history: Sequence[Event]) -> Events:
        transcript = ThreadTranscript(
            task_id, {message.id: _text_of(message) for message in self._clients_own(task_id)}
        )
        if history:
            transcript.recall(history)
            yield transcript.snapshot()
        for update in self._follow(task_id, after=history[-1].seq if history else 0):
            yield from transcript.tell(update)
            if isinstance(update, TaskChanged) and (update.task.needs_user or not update.task.active):
                yield from transcript.withdraw()
                yield self._ending(update.task)
                return

    def _follow(self, task_id: str, after: int) -> Iterator[Update]:
        """Outlasts a restart of the supervisor."""
        while not self._closed:
            try:
                with self._client.follow(task_id, after=after) as self._subscription:
                    if self._closed:
                        return
                    for update in self._subscription:
                        after = getattr(update, "seq", after)
                        yield update
            except DisconnectedError:
                yield Delta(kind="reset")

    def _ending(self, task: Task) -> ui.BaseEvent:
        if task.state == "failed":
            return ui.RunErrorEvent(message=task.error or "The task failed.", code="failed")
        finished = ui.RunFinishedEvent(thread_id=self._asked.thread_id, run_id=self._asked.run_id)
        parts = teams.parts_of(task, teams.surroundings(self._client, [task]))
        interrupts = [interrupt_for(task.pending)] if task.pending else []
        interrupts += [interrupt_for(part.pending, part) for part in parts if part.pending]
        if interrupts:
            finished.outcome = ui.RunFinishedInterruptOutcome(interrupts=interrupts)
        elif task.state in ("stopped", "discarded") or task.waits_for_parts:  # for parts that are stopped
            finished.outcome = ui.RunFinishedCancelledOutcome()
        else:
            finished.outcome = ui.RunFinishedSuccessOutcome()
            finished.result = {"task": task.id, "summary": task.summary, "verified": task.verified}
            if task.reviewer:
                finished.result["review"] = msgspec.to_builtins(task.review)
        return finished


def explain(error: ValidationError) -> str:
    first = error.errors()[0]
    return one_line(f"{'.'.join(map(str, first['loc'])) or 'As a whole'}: {first['msg']}.")


def _text_of(message: ui.UserMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    texts = [part.text for part in message.content if isinstance(part, ui.TextPart)]
    if len(texts) < len(message.content):
        raise AgentViewError("A task takes text only. Put the file in the repository and name it in the message.")
    return "\n".join(texts)

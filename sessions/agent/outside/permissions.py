"""Decides an outside agent's permission requests: by the task's permissions, by a grant, or by asking the user."""

import json
import secrets

from sessions.agent.outside.calls import OutsideCall
from sessions.events import Decided, UserMessage
from sessions.store import facts
from sessions.task import Pending
from sessions.text import head_and_tail, well_formed
from sessions.tools.grants import is_granted, offered_grant
from sessions.tools.paths import writable
from sessions.tools.round_context import RECENT_DECISIONS, RoundContext
from sessions.tools.tool import ToolError


class PermissionJudge:
    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self._owed: str | None = None  # what the user allowed while no agent was there to hear it

    def recover(self) -> None:
        """A request dies with the agent's process, but the user's decision on it still counts, once."""
        store, task_id = self._job.store, self._job.task.id
        if not (asked := store.get(facts.OUTSIDE_APPROVAL, task_id)):
            return
        for decision in store.events_of(task_id, Decided, last=RECENT_DECISIONS):
            if decision.pending_id == asked.id and decision.approved:
                self._owed = asked.text
                self._remind(f"The user allowed this, but it has not been done. Do it now:\n{asked.text}")
            elif decision.pending_id == asked.id:
                self._remind(_denial(asked, decision))
        store.drop(facts.OUTSIDE_APPROVAL, task_id)

    async def allows(self, call: OutsideCall) -> bool:
        if self._job.task.permissions == "full" or self._is_free(call):
            return True
        asked = self._pending(call)
        if asked.text == self._owed:
            self._owed = None
            return True
        self._job.store.put(facts.OUTSIDE_APPROVAL, self._job.task.id, asked)
        decision = await self._job.ask(asked)
        if not decision.approved:
            self._remind(_denial(asked, decision))  # ACP's own answer has no room for a reason
        self._job.store.drop(facts.OUTSIDE_APPROVAL, self._job.task.id)
        return decision.approved

    def _is_free(self, call: OutsideCall) -> bool:
        if call.command:
            return not self._elsewhere(call) and is_granted(call.command, self._job.grants)
        on_files = call.kind in ("read", "search", "edit", "delete", "move")
        return on_files and bool(call.paths) and all(map(self._is_inside, call.paths))

    def _pending(self, call: OutsideCall) -> Pending:
        text, grant = call.label, None
        if not call.command:
            # The title is the agent's own account, so show what it acts on too.
            details = call.paths or ([json.dumps(call.raw_input, ensure_ascii=False)] if call.raw_input else [])
            text = "\n".join([text, *(detail for detail in details if detail not in text)])
        elif folder := self._elsewhere(call):
            text = f"{text}\n(in {folder})"
        else:
            grant = offered_grant(text)
        why = call.argument("reason") or call.argument("description")
        reason = well_formed(why) if isinstance(why, str) else None
        return Pending(id=secrets.token_hex(8), kind="approval", text=well_formed(text), reason=reason, grant=grant)

    def _elsewhere(self, call: OutsideCall) -> str | None:
        """The folder that a command would run in, if that is outside the worktree."""
        folder = call.argument("cwd")
        return folder if isinstance(folder, str) and not self._is_inside(folder) else None

    def _is_inside(self, path: str) -> bool:
        try:
            writable(self._job, well_formed(path))
        except ToolError:
            return False
        return True

    def _remind(self, text: str) -> None:
        self._job.record(UserMessage(text=text, source="reminder"))


def _denial(asked: Pending, decision: Decided) -> str:
    advice = f"They said: {decision.text}" if decision.text else "Go on without it."
    return f"The user did not allow this:\n{head_and_tail(asked.text, 1000)}\n\n{advice}"

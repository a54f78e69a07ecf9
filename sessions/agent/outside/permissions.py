"""Decides an outside agent's permission requests: by the task's permissions, by a grant, or by asking the user."""

import json
import secrets
from collections.abc import Callable
from pathlib import Path

from sessions.agent import prompts
from sessions.agent.outside import own_settings
from sessions.agent.outside.calls import OutsideCall
from sessions.events import Decided, UserMessage
from sessions.store import facts
from sessions.task import Pending
from sessions.text import head_and_tail, one_line, well_formed
from sessions.tools.grants import is_granted, offered_grant, only_reads
from sessions.tools.paths import readable, writable
from sessions.tools.round_context import RECENT_DECISIONS, RoundContext
from sessions.tools.tool import ToolError

_READING, _WRITING = ("read", "search"), ("edit", "delete", "move")


class PermissionJudge:
    def __init__(self, job: RoundContext) -> None:
        self._job = job
        self._owed: str | None = None  # what the user allowed while no agent was there to hear it
        self._granted_paths: list[str] = []  # of the last call that was allowed

    def recover(self) -> None:
        """A request dies with the agent's process, but the user's decision on it still counts, once."""
        store, task_id = self._job.store, self._job.task.id
        if not (asked := store.get(facts.OUTSIDE_APPROVAL, task_id)):
            return
        for decision in store.events_of(task_id, Decided, last=RECENT_DECISIONS):
            if decision.pending_id == asked.id and decision.approved and asked.kind == "approval":
                self._owed = asked.text
                self._remind(f"The user allowed this, but it has not been done. Do it now:\n{asked.text}")
            elif decision.pending_id == asked.id:
                self._remind(_answer(asked, decision))
        store.drop(facts.OUTSIDE_APPROVAL, task_id)

    async def refusal(self, call: OutsideCall) -> str | None:
        """Why the call may not run. The agent is told in its next turn, as ACP's answer has no room for a reason."""
        if self._job.task.planning and not _only_looks(call):
            self._remind(f"{one_line(call.label)}: {prompts.NOT_WHILE_PLANNING}")
            return "Not allowed while planning."
        if not (self._job.task.permissions == "full" or self._is_free(call) or await self._user_allows(call)):
            return "The user did not allow it."
        self._granted_paths = call.paths
        return None

    async def ask(self, asked: Pending) -> bool:
        """Unless it is a plain yes, the user's word goes to the agent's next turn."""
        decision = await self.decision_on(asked)
        if not (decision.approved and asked.kind == "approval"):
            self._remind(_answer(asked, decision))
        return decision.approved

    async def decision_on(self, asked: Pending) -> Decided:
        """If the supervisor restarts meanwhile, `recover` has it."""
        if asked.text == self._owed:
            self._owed = None
            return Decided(pending_id=asked.id)
        self._job.store.put(facts.OUTSIDE_APPROVAL, self._job.task.id, asked)
        decision = await self._job.ask(asked)
        self._job.store.drop(facts.OUTSIDE_APPROVAL, self._job.task.id)
        return decision

    def may_write(self, path: str) -> bool:
        """For a write that the agent has us make."""
        free = self._job.task.permissions == "full" or not own_settings.is_setting(self._job, path)
        return not self._job.task.planning and (free or path in self._granted_paths)

    def review(self, call: OutsideCall) -> None:
        """Tell the user of a call that has ended, if it should have waited for them and never asked."""
        task = self._job.task
        if call.asked or call.our_tool or not (call.command or call.kind in _WRITING):
            return
        held = task.planning and not _only_looks(call)
        if held or not (task.permissions == "full" or self._is_free(call)):
            self._job.warn(f"{task.agent} acts without asking, as its own settings let it. Its log shows what it did.")

    async def _user_allows(self, call: OutsideCall) -> bool:
        asked = self._pending(call)
        if asked.text != call.allowed and not await self.ask(asked):  # opencode asks twice for one call
            return False
        call.allowed = asked.text
        return True

    def _is_free(self, call: OutsideCall) -> bool:
        if call.command:
            return is_granted(call.command, self._job.grants) and self._can_be_granted(call)
        if call.kind in _READING:
            return bool(call.paths) and all(self._reaches(readable, path) for path in call.paths)
        inside = call.kind in _WRITING and bool(call.paths) and all(self._reaches(writable, p) for p in call.paths)
        return inside and not self._on_settings(call)

    def _can_be_granted(self, call: OutsideCall) -> bool:
        """It looks on disk for each word of the command, so ask it last."""
        return self._job.task.permissions == "ask" and not (self._elsewhere(call) or self._on_settings(call))

    def _on_settings(self, call: OutsideCall) -> bool:
        words = (word.strip("'\"") for word in (call.command or "").split())
        paths = (*words, *call.folders) if call.command else call.paths if call.kind not in _READING else ()
        return any(own_settings.is_setting(self._job, well_formed(path)) for path in paths)

    def _pending(self, call: OutsideCall) -> Pending:
        text, why = call.label, call.argument("reason") or call.argument("description")
        reason = well_formed(why) if isinstance(why, str) else None
        offered = offered_grant(text) if call.command else None
        grant = offered if offered and self._can_be_granted(call) else None
        if not call.command:
            # The title is the agent's own account, so show what it acts on too.
            details = call.paths or ([json.dumps(call.raw_input, ensure_ascii=False)] if call.raw_input else [])
            text = "\n".join([text, *(detail for detail in details if detail not in text)])
            reason = own_settings.REASON if self._on_settings(call) else reason
        elif folder := self._elsewhere(call):
            text = f"{text}\n(in {folder})"
        if call.command and self._job.task.permissions == "sandbox":
            reason = f"To run outside the sandbox: {reason}" if reason else "To run outside the sandbox"
        return Pending(id=secrets.token_hex(8), kind="approval", text=well_formed(text), reason=reason, grant=grant)

    def _elsewhere(self, call: OutsideCall) -> str | None:
        """The folder that a command would run in, if that is outside the worktree."""
        return next((folder for folder in call.folders if not self._reaches(writable, folder)), None)

    def _reaches(self, way: Callable[[RoundContext, str], Path], path: str) -> bool:
        try:
            way(self._job, well_formed(path))
        except ToolError:
            return False
        return True

    def _remind(self, text: str) -> None:
        self._job.record(UserMessage(text=text, source="reminder"))


def _only_looks(call: OutsideCall) -> bool:
    return only_reads(call.command) if call.command else not call.may_change_files and call.kind != "switch_mode"


def _answer(asked: Pending, decision: Decided) -> str:
    if asked.kind == "question":
        return f"The user answers: {decision.text}" if decision.text else "The user leaves it to you."
    advice = f"They said: {decision.text}" if decision.text else "Go on without it."
    return f"The user did not allow this:\n{head_and_tail(asked.text, 1000)}\n\n{advice}"

"""The reviewer's loop. It can only read, and it ends with `submit_review` or not at all."""

import posixpath
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

from sessions.agent import compaction_cost, prompts
from sessions.agent.calls import CallRunner
from sessions.agent.context import Context
from sessions.agent.review.dossier import compile_dossier
from sessions.errors import AgentViewError
from sessions.events import REVIEWER, Notice, Reply, UserMessage
from sessions.providers.catalog import Model
from sessions.providers.request import ContextOverflowError
from sessions.reports import Patch
from sessions.task import ReviewFinding
from sessions.text import count, head_and_tail, one_line, printable
from sessions.tools.reading import ReadFile
from sessions.tools.round_context import RoundContext
from sessions.tools.search import Search
from sessions.tools.tool import Effect, Outcome, Tool

_MAX_STEPS = 40
_SILENT_REPLIES = 3
_MAX_DIFF = 120_000  # characters in the first message
_MAX_FINDING = 2000  # characters


class _Submitted(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a `severity` that was dropped could turn a fault into a pass

    path: str = Field(description="From the worktree's root; empty if it is about no one file")
    line: int | None = Field(None, ge=0, lt=10**9, description="In the new file; 0 for the file as a whole")
    text: str = Field(pattern=r"\S", description="What is wrong, and when it shows")
    blocking: bool


class SubmitReview(Tool):
    """End the review. No findings means that the work can land as it is."""

    name: ClassVar[str] = "submit_review"
    effect: ClassVar[Effect] = "control"

    findings: list[_Submitted] = Field(max_length=50)

    async def run(self, job: RoundContext, call_id: str) -> Outcome:
        return Outcome(f"Received {count(len(self.findings), 'finding')}.")


@dataclass(frozen=True)
class Reviewer:
    job: RoundContext
    model: Model
    before_step: Callable[[], Awaitable[None]]  # holds it to the task's limits

    async def review(self, patch: Patch) -> tuple[ReviewFinding, ...]:
        """Raises if the review could not be completed."""
        await self.job.models.warm(self.model)
        context = self._context()
        try:
            return await self._read(context, patch)
        except ContextOverflowError as error:  # the window is smaller than was thought
            context.overflowed(error.window)
            return await self._read(self._context(context.window), patch)

    def _context(self, window: int | None = None) -> Context:
        name, tools = f"{REVIEWER}{secrets.token_hex(4)}", (ReadFile, Search, SubmitReview)
        context = Context(self.job, prompts.REVIEWER, tools, name, model=self.model, purpose="review")
        if window:
            context.overflowed(window)
        return context

    async def _read(self, context: Context, patch: Patch) -> tuple[ReviewFinding, ...]:
        dossier = await compile_dossier(self.job, patch, min(_MAX_DIFF, 2 * context.share))
        context.record(UserMessage(text=dossier.text, source="briefing"))
        unread, nudged, silent = dossier.cut, False, 0
        for step in range(1, _MAX_STEPS + 1):
            if hurried := step == _MAX_STEPS or context.tokens > compaction_cost.FULL * context.window:
                context.remind(prompts.SUBMIT_NOW)
            reply, findings = await self._step(context)
            # What it has found stands. That it found nothing in the part that it got to is no pass.
            if findings and any(finding.blocking for finding in findings):
                return findings
            if hurried:
                break
            if findings is not None and (nudged or not unread):
                if unread:
                    text = "The diff was too long for one message, and the reviewer chose not to read the rest."
                    self.job.record(Notice(text=text, level="warning"))
                return findings
            if findings is not None:
                context.remind(prompts.READ_ON)
                nudged = True
            unread &= all(call.name != ReadFile.name for call in reply.calls)
            if (silent := 0 if reply.calls else silent + 1) == _SILENT_REPLIES:
                raise AgentViewError(f"{self.model.name} did not call submit_review.")
            if silent:
                context.remind(prompts.NO_REVIEW)
        raise AgentViewError(f"{self.model.name} ran out of steps or context before it had finished.")

    async def _step(self, context: Context) -> tuple[Reply, tuple[ReviewFinding, ...] | None]:
        """With the findings, if the reply submits any and none of its submissions is malformed."""
        await self.before_step()
        self.job.record(activity="Reviewing")
        context.record_step(reply := await context.reply())
        await CallRunner(context).answer_all()
        assert context.conversation.latest
        worked = {result.call_id for result in context.conversation.latest.results if result.ok}
        calls = [call for call in reply.calls if call.name == SubmitReview.name]
        if not calls or any(call.id not in worked for call in calls):
            return reply, None
        given = (each for call in calls for each in SubmitReview.model_validate(call.arguments).findings)
        return reply, tuple(dict.fromkeys(map(self._finding, given)))

    def _finding(self, given: _Submitted) -> ReviewFinding:
        task, path = self.job.task, one_line(given.path, 1024)
        path = path.removeprefix(f"{task.worktree}/").removeprefix(f"{task.repo}/")
        text = head_and_tail(self.job.mask.hide(printable(given.text.strip())), _MAX_FINDING)
        return ReviewFinding(
            path=path and posixpath.normpath(path), line=given.line or 0, text=text, blocking=given.blocking
        )

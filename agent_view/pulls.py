"""Words for a task's pull request, shared by the dashboard and the command line."""

from typing import Literal, NamedTuple

from sessions.task import MAX_FOLLOW_ROUNDS, Task

PullTone = Literal["good", "bad", "warn", "plain"]


class PullFact(NamedTuple):
    brief: str
    full: str
    tone: PullTone = "plain"


_CHECKS = {
    "pending": PullFact("◌ checks", "checks are running"),
    "passed": PullFact("✓ checks", "checks passed", "good"),
    "failed": PullFact("✗ checks", "checks failed", "bad"),
}
_REVIEWS = {
    "required": PullFact("needs review", "a review is required"),
    "approved": PullFact("approved", "approved", "good"),
    "changes_requested": PullFact("changes requested", "changes were requested", "warn"),
}


def facts(task: Task) -> list[PullFact]:
    """The first names it. Whatever makes the rest out of date comes before them, so that it is never cut off."""
    if not (pull := task.pull_request):
        return []
    state = "draft" if pull.draft and pull.state == "open" else pull.state
    found = [PullFact(f"#{pull.number} {state}", f"#{pull.number} is {'a draft' if state == 'draft' else state}")]
    if task.closed and pull.state == "open":  # and nobody looks at it any more
        return [PullFact(f"#{pull.number} left open", f"#{pull.number} was left open")]
    if not task.in_review:
        return found
    behind = pull.tree not in (None, task.tree)
    if pull.unreachable:
        found.append(PullFact("not synced", "this may be out of date", "warn"))
    if behind and not task.active:
        found.append(PullFact("not pushed", "the latest work is not pushed", "warn"))
    known = filter(None, (_CHECKS.get(pull.checks), _REVIEWS.get(pull.review)))
    stale = behind or pull.unreachable
    return [*found, *(fact._replace(tone="plain") if stale and fact.tone == "good" else fact for fact in known)]


def brief(task: Task) -> str:
    return " · ".join(fact.brief for fact in facts(task))


def sentence(task: Task) -> str:
    return f"Pull request {'; '.join(fact.full for fact in facts(task))}." if task.pull_request else ""


def left_open(task: Task) -> str:
    """For a merge here, or a discard."""
    pull = task.pull_request
    return f"Pull request #{pull.number} stays open on GitHub." if pull and task.in_review else ""


def following(task: Task) -> str:
    pull = task.pull_request
    if not (pull and pull.follow and task.in_review):
        return ""
    return f"Failed checks and comments go to its agent: {pull.rounds} of {MAX_FOLLOW_ROUNDS} rounds used."

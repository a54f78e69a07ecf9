"""What all the tasks come to, for a header."""

from collections.abc import Collection

from textual.content import Content

from agent_view import batches, labels, teams
from agent_view.views import groups
from agent_view.views.census import Census
from agent_view.views.phrases import MUTED, styled
from sessions.reports import DailyCost
from sessions.task import Task

_COUNTS = {
    groups.MERGING: "merging",
    groups.READY: "ready",
    groups.TO_REVIEW: "to review",
    groups.IN_REVIEW: "on GitHub",
    groups.RUNNING: "running",
    groups.QUEUED: "queued",
}


def landing(tasks: Collection[Task]) -> list[Content]:
    return [
        styled(part, "bold $primary" if number == 0 else "$warning" if part == batches.FAILED else "")
        for summary in batches.summaries(tasks)
        for number, part in enumerate(summary)
    ]


def totals(tasks: teams.Tasks | Census, today: DailyCost | None = None) -> list[Content]:
    census = tasks if isinstance(tasks, Census) else Census(tasks.values())
    counted = census.tally()
    words = {groups.NEEDS_YOU: "needs you" if counted[groups.NEEDS_YOU] == 1 else "need you", **_COUNTS}
    parts = [styled(f"{counted[group]} {word}", group.tone) for group, word in words.items() if counted[group]]
    if today and today.limit:  # ahead of what is dropped first when the bar is short
        parts.insert(
            min(len(parts), 1 if today.reached else 3), styled(labels.daily(today), "bold $warning" * today.reached)
        )
    used = census.spent()
    if tokens := used.input_tokens + used.output_tokens:
        # Where some prices are unknown, the sum of the others is only a lower bound.
        cost = "" if used.cost is None else f"{'≥ ' * bool(census.unpriced)}{labels.cost(used.cost)}"
        cached = f"{used.cache_share:.0%} cached" if used.cached_tokens else ""
        parts += [styled(cost), styled(f"{labels.tokens(tokens)} tokens", MUTED), styled(cached, MUTED)]
    return parts

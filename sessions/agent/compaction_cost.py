"""Whether compacting now would pay. Pure arithmetic, which `benchmarks/compaction.py` replays."""

from dataclasses import asdict, dataclass

from sessions.events import CompactionWeighed
from sessions.providers.prices import Prices

FULL = 0.8  # of the window; the rest is for the next step, and for the summary
MARGIN = 1.5  # the remaining requests are a guess, and a summary also loses detail
REREAD_TOKENS = 4000  # what the model is expected to read again after a compaction
_GROWTH_BETWEEN_WEIGHINGS = 1.05


@dataclass(frozen=True)
class Situation:
    tokens: int  # in the next request, as things stand
    tokens_after: int  # in it if we compact
    fixed: int  # system text and tools, which stay cached either way
    summary: int  # that the model would write; 0 when pointers are enough
    growth: float  # a step
    remaining: float  # requests


def remaining_requests(steps: int, closed_items: int, open_items: int) -> float:
    """At the checklist's pace so far. With no pace to go by, a task is taken to be half way."""
    if not closed_items:
        return steps * max(open_items, 1)
    return steps / closed_items * max(open_items - 0.5, 0)  # the item in hand is half done, on average


def worth_weighing(tokens: int, last_weighed: int) -> bool:
    return tokens >= max(last_weighed * _GROWTH_BETWEEN_WEIGHINGS, 5 * REREAD_TOKENS)


def weigh(now: Situation, prices: Prices) -> CompactionWeighed:
    dropped = max(now.tokens - now.tokens_after - REREAD_TOKENS, 0)
    # The saving lasts only until we would have compacted anyway. Counting half the time that this much took to build
    # up gives the cycle length at which compacting and carrying cost the same, which is the cheapest one.
    horizon = min(now.remaining, dropped / max(now.growth, 1) / 2)
    saving = dropped * prices.cached * horizon
    costs = {
        "summary_cost": now.tokens * prices.cached + now.summary * prices.output if now.summary else 0,
        "cache_cost": (now.tokens_after - now.fixed) * (prices.cache_write - prices.cached),
        "reread_cost": REREAD_TOKENS * prices.cache_write,
    }
    pays = saving > MARGIN * sum(costs.values())
    dollars = {name: round(cost / 1e6, 6) for name, cost in {"saving": saving, **costs}.items()}
    figures = {name: round(value, 1) for name, value in {**asdict(now), "horizon": horizon}.items()}
    return CompactionWeighed(compact=pays, why="it pays" if pays else "it would not pay", figures=figures | dollars)

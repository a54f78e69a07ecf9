"""A simulation: what long tasks would cost under three ways of choosing when to compact. No model is involved.

Each task is a seeded sequence of steps that add tokens, in checklist items of uneven length. Every compaction is a
summary. The cost counts cached and new input, the summary, and reading files again.
"""

import random
from itertools import accumulate

from benchmarks.figures import Figure
from sessions.agent import compaction_cost
from sessions.agent.compaction import RECENT_TOKENS, SUMMARY_TOKENS
from sessions.providers.prices import Prices

FIXED = 2000
COMPACTED = FIXED + RECENT_TOKENS + SUMMARY_TOKENS
TASKS = 40
PRICES = {
    "cache reads at 2%": Prices(1, 0.02, 1, 4),
    "cache reads at 10%, writes at 125%": Prices(3, 0.3, 3.75, 15),
    "cache reads at 25%": Prices(2, 0.5, 2, 8),
    "no cache discount": Prices(1, 1, 1, 4),
}


class Trace:
    def __init__(self, seed):
        chance = random.Random(seed)
        self.window = chance.choice((128_000, 200_000, 400_000))
        lengths = [max(2, round(chance.lognormvariate(3, 0.7))) for _ in range(chance.randint(4, 14))]
        self.item_ends = list(accumulate(lengths))
        self.growth = [min(round(chance.lognormvariate(6.6, 1)), 6000) for _ in range(self.item_ends[-1])]
        # The true re-reading differs from what the policy assumes.
        self.reread = round(compaction_cost.REREAD_TOKENS * chance.uniform(0.5, 2))

    def step_cost(self, step, tokens, prices):
        return tokens * prices.cached + self.growth[step] * prices.cache_write

    def compaction_cost(self, tokens, prices):
        summary = tokens * prices.cached + SUMMARY_TOKENS * prices.output
        return summary + (COMPACTED - FIXED + self.reread) * (prices.cache_write - prices.cached)

    def cost(self, prices, should_compact):
        total, tokens = 0, FIXED
        for step, growth in enumerate(self.growth):
            if should_compact(step, tokens):
                total += self.compaction_cost(tokens, prices)
                tokens = COMPACTED + self.reread
            total += self.step_cost(step, tokens, prices)
            tokens += growth
        return total / 1e6

    def with_fixed_trigger(self, prices):
        return self.cost(prices, lambda _, tokens: tokens > 0.7 * self.window)

    def with_our_timing(self, prices):
        last_weighed = 0

        def should_compact(step, tokens):
            nonlocal last_weighed
            full = tokens > compaction_cost.FULL * self.window
            if not (full or compaction_cost.worth_weighing(tokens, last_weighed)):
                return False
            closed = sum(end <= step for end in self.item_ends)
            lately = self.growth[max(step - 30, 0) : step]
            remaining = compaction_cost.remaining_requests(step, closed, len(self.item_ends) - closed)
            now = compaction_cost.Situation(
                tokens, COMPACTED, FIXED, SUMMARY_TOKENS, sum(lately) / len(lately), remaining
            )
            compact = full or compaction_cost.weigh(now, prices).compact
            last_weighed = 0 if compact else tokens
            return compact

        return self.cost(prices, should_compact)

    def with_hindsight(self, prices):
        """The cheapest schedule, by dynamic programming over the size of the context."""
        cheapest = {FIXED: 0}
        for step, growth in enumerate(self.growth):
            compacted = min(cost + self.compaction_cost(tokens, prices) for tokens, cost in cheapest.items())
            after = COMPACTED + self.reread
            cheapest[after] = min(compacted, cheapest.get(after, compacted))
            cheapest = {
                tokens + growth: cost + self.step_cost(step, tokens, prices)
                for tokens, cost in cheapest.items()
                if tokens + growth <= self.window
            }
        return min(cheapest.values()) / 1e6


def measure():
    traces = [Trace(seed) for seed in range(TASKS)]
    figures, pairs = [], []
    for name, prices in PRICES.items():
        ours = [trace.with_our_timing(prices) for trace in traces]
        fixed = [trace.with_fixed_trigger(prices) for trace in traces]
        best = sum(trace.with_hindsight(prices) for trace in traces)
        figures += [
            Figure(f"Compaction, {name} / best in hindsight", sum(ours), best, "$", 1.15),
            Figure(f"Compaction, {name} / fixed 70% trigger", sum(ours), sum(fixed), "$", 1),
        ]
        pairs += zip(ours, fixed, strict=True)
    worst = max(pairs, key=lambda pair: pair[0] / pair[1])
    return [*figures, Figure(f"Compaction, worst one of the {len(pairs)} / fixed 70% trigger", *worst, "$", 1)]

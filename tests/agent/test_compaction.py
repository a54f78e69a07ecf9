from dataclasses import replace
from pathlib import Path

import pytest

from sessions.agent.compaction_cost import Situation, weigh
from sessions.client import Options
from sessions.events import Compacted, CompactionWeighed, Reply
from sessions.providers.prices import Prices
from tests.support.scripts import Turn, ask, finish, shell, use, write

BULKY_WRITES = [write(f"{number}.txt", f"row {number}\n" * 500) for number in range(24)]


@pytest.fixture
def small(project):
    project.env["AGENT_VIEW_CONTEXT_WINDOW"] = "10000"
    project.model.window = 10_000
    return project


@pytest.mark.parametrize(
    ("summary", "tier"), [(Turn("Things."), "summary"), (Turn(status=400, error="No"), "fallback")]
)
def test_the_goal_and_the_latest_instruction_outlive_every_compaction(small, summary, tier):
    small.model.side["summary"] = summary
    script = small.model.script(ask(), use("goal_update", note="Use port 4100"), *BULKY_WRITES, ask())
    task = small.rest(small.start(script, items=("Spare the billing code",)), "needs_input")
    small.client.continue_(task.id, "Tabs, not spaces")
    small.rest(task, "needs_input")
    tiers = [event.tier for event in small.events(task, Compacted)]
    assert len(tiers) >= 3 and set(tiers) == {tier}
    for seen in script.seen[2:]:
        assert all(fact in seen.text for fact in ("Use port 4100", "Spare the billing code", "Tabs, not spaces"))
    assert "row 23" in script.seen[-1].text and "row 0" not in script.seen[-1].text
    assert len(small.events(task, Reply)) == len(script.seen)


def test_a_read_from_before_a_summary_still_guards_the_users_edit(small):
    script = small.model.script(use("read_file", path="one.txt"), *BULKY_WRITES[:12], finish(), write("one.txt"), ask())
    task = small.rest(small.start(script))
    (file := Path(task.worktree, "one.txt")).write_text("by hand\n")
    small.rest(small.client.continue_(task.id, "More"), "needs_input")
    assert small.events(task, Compacted) and file.read_text() == "by hand\n"


def test_the_summarys_request_shares_the_cached_prefix(small):
    pairs = []
    script = small.model.script(*BULKY_WRITES[:10], finish())
    small.model.side["summary"] = lambda seen: pairs.append((script.seen[-1].body, seen.body)) or Turn("Things.")
    small.rest(small.start(script))
    step, summary = pairs[0]
    assert summary["tools"] == step["tools"]
    assert summary["messages"][: len(step["messages"])] == step["messages"]


def test_old_output_gives_way_to_pointers_before_any_summary(project):
    project.env["AGENT_VIEW_CONTEXT_WINDOW"] = "60000"
    script = project.model.script(*(shell(f"seq {start}00000 {start}02000") for start in range(1, 16)), finish())
    task = project.rest(project.start(script))
    assert [event.tier for event in project.events(task, Compacted)] == ["pointers"]
    pointer = script.seen[-1].results[0]
    assert Path(pointer.removeprefix("[Moved to ").removesuffix("]")).read_text().startswith("100000\n")


def test_an_overflow_is_compacted_away_and_the_window_remembered(project):
    project.env["AGENT_VIEW_MODEL"] = "narrow"  # so that no other test of the shared home inherits the window
    project.model.window = 10_000
    first, second = (project.done(*BULKY_WRITES[:12], finish()) for _ in range(2))
    assert first.diff.files == 12
    assert project.events(first, Compacted)[0].tier == "fallback"
    assert project.events(second, CompactionWeighed)[0].figures["window"] == 10_000


def test_a_window_that_nothing_fits_fails_with_advice(project):
    project.env["AGENT_VIEW_MODEL"] = "tiny"
    project.model.window = 500
    assert "larger window" in project.rest(project.start(project.model.script(finish())), "failed").error


def test_a_prompt_larger_than_the_window_is_left_in_a_file(small):
    script = small.model.script(finish())
    small.rest(small.client.run(f"{script.prompt}\n{'log line ' * 50_000}", Options(permissions="full")))
    assert "objective.txt has all of it" in script.seen[0].text


def test_with_prices_it_compacts_early_when_that_pays_and_logs_why(project):
    project.configure("[models.scripted]\nwindow = 900000\nprices = { input = 3, cached = 1.5, output = 15 }")
    turns = [write(f"{number}.txt", f"row {number}\n" * 1500) for number in range(20)]
    task = project.rest(project.start(project.model.script(*turns, ask()), items=("A", "B")), "needs_input")
    decisions = project.events(task, CompactionWeighed)
    paid = next(decision for decision in decisions if decision.compact)
    assert paid.figures["saving"] > paid.figures["summary_cost"] + paid.figures["cache_cost"]
    assert not decisions[0].compact


def test_it_does_not_pay_near_the_end_or_when_the_cache_is_nearly_free():
    now = Situation(tokens=100_000, tokens_after=11_000, fixed=2000, summary=1000, growth=1000, remaining=50)
    usual = Prices(input=3, cached=0.3, cache_write=3.75, output=15)
    assert weigh(now, usual).compact
    assert not weigh(replace(now, remaining=2), usual).compact
    assert not weigh(now, replace(usual, cached=0.003)).compact

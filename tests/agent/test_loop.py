import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

from sessions.events import UserMessage
from tests.support.scripts import Turn, ask, finish, shell, together, use, write


def test_the_agent_drafts_a_checklist_and_cannot_finish_past_it(project):
    script = project.model.script(
        use("goal_update", add=["Parse", "Print"], doing=1),
        finish(),
        use("goal_update", skip=[2]),
        use("goal_update", done=1, skip=[2], reason="No printer"),
        finish("Parsed"),
    )
    task = project.rest(project.start(script))
    assert "1. [~] Parse" in script.seen[2].results[-1]
    assert "needs a reason" in script.seen[3].results[-1]
    assert [(item.status, item.reason) for item in task.goal.items] == [("done", None), ("skipped", "No printer")]
    assert (task.summary, task.verified, task.steps) == ("Parsed", False, 5)


@pytest.mark.parametrize(
    ("turn", "diagnosis"),
    [
        (Turn("All finished."), "All finished."),
        (Turn('<tool_call>{"name": "task_finish"}</tool_call>'), "as text"),
        (Turn(calls=write("big.txt").calls, cut_off=True), "output limit"),
    ],
)
def test_three_replies_without_a_call_stall_with_a_diagnosis(project, turn, diagnosis):
    script = project.model.script(turn, turn, turn, finish())
    task = project.rest(project.start(script), "needs_input")
    assert (task.pending.kind, len(script.seen)) == ("stalled", 3)
    assert diagnosis in task.pending.text
    project.client.continue_(task.id, "Use the tools")
    assert project.rest(task).diff.files == 0
    assert "Use the tools" in script.seen[-1].text


def test_a_cycle_of_calls_gets_one_warning_and_then_stalls(project):
    script = project.model.script(lambda seen: use("read_file", path=("one.txt", "two.txt")[len(seen.results) % 2]))
    assert project.rest(project.start(script), "needs_input").pending.kind == "stalled"
    assert script.seen[-1].text.count("same calls") == 1


def test_a_failure_that_differs_only_in_timings_and_ids_is_a_loop(project):
    script = project.model.script(
        shell("echo 1 failed in 0.$(date +%N)s at $(date +%T), pid 1000$$, $(mktemp -u); false")
    )
    assert "repeating" in project.rest(project.start(script), "needs_input").pending.text


def test_a_count_of_failures_that_falls_is_no_loop(project):
    countdown = shell("echo >> ~/runs; echo $((20 - $(wc -l < ~/runs))) failed; false")
    assert project.done(*[countdown] * 8, finish()).steps == 9


def test_the_same_test_run_between_different_edits_is_no_loop(project):
    turns = [turn for number in range(8) for turn in (write("one.txt", f"{number}\n"), shell("false"))]
    assert project.done(*turns, finish()).steps == 17


def test_a_long_stretch_without_progress_stalls(project):
    script = project.model.script(lambda seen: use("search", pattern=f"needle{len(seen.results)}"))
    assert "neither files nor Goal" in project.rest(project.start(script), "needs_input").pending.text
    assert script.seen[-1].text.count("for many steps") == 1


def test_bad_calls_become_errors_that_the_model_can_act_on(project):
    bad = Turn(calls=(("teleport", {}), ("read_file", {}), ("read_file", "[1"), ("goal_update", {"done": [7]})))
    script = project.model.script(bad, finish())
    project.rest(project.start(script))
    unknown, missing, broken, no_item = script.seen[1].results
    assert "no tool named teleport" in unknown
    assert "path: Field required" in missing
    assert "JSON" in broken
    assert "no item 7" in no_item


def test_work_after_task_finish_in_the_same_reply_is_not_taken_as_finished(project):
    script = project.model.script(together(finish(), write("one.txt", "spoilt\n")), finish(), ask())
    task = project.rest(project.start(script, check="grep -q one one.txt"), "needs_input")
    assert not task.verified


def test_the_prompt_is_small_and_only_grows(project):
    script = project.model.script(use("goal_update", done=[1]), ask(), finish(), write("new.txt"), finish())
    task = project.rest(project.start(script, items=("First",)), "needs_input")
    project.client.continue_(task.id, "Yes")
    project.rest(task)
    project.client.continue_(task.id, "One more thing")
    project.rest(task)
    assert len(json.dumps(script.seen[0].body)) / 4 < 2000
    for earlier, later in pairwise(seen.body for seen in script.seen):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]


def test_another_round_is_briefed_from_storage(project):
    task = project.done(use("goal_update", note="Port 4100"), write("new.txt"), finish("Added new.txt"))
    project.client.continue_(task.id, "Now rename it")
    project.rest(task)
    briefing = project.events(task, UserMessage)[-1]
    assert briefing.source == "briefing"
    for fact in (task.goal.objective, "Port 4100", "do not do it again:\nAdded new.txt", "Now rename it", "far:\nnew"):
        assert fact in briefing.text


def test_a_fork_is_briefed_on_the_files_that_it_inherits(project):
    fork = project.client.fork(project.done(write("new.txt"), finish()).id)
    project.client.continue_(fork.id, "Now rename it")
    project.rest(fork)
    assert "far:\nnew.txt" in project.events(fork, UserMessage)[-1].text


def test_long_output_is_cut_and_can_be_paged(project):
    def page(seen):
        path = re.search(r"/\S+", seen.results[-1])[0]
        return use("read_file", path=path, offset=30_000, limit=2)

    script = project.model.script(shell("seq 60000"), page, finish())
    task = project.rest(project.start(script))
    cut, paged = script.seen[2].results
    assert cut.startswith("1\n") and cut.endswith("60000") and len(cut) < 25_000
    assert "30001" in paged
    assert list(Path(task.worktree).glob("*.log")) == [] and task.diff.files == 0


def test_a_server_that_drops_input_pauses_the_task_before_any_call_runs(project):
    blind = Turn(calls=write("blind.txt").calls, input_tokens=2048)
    script = project.model.script(shell("seq 9000"), blind, finish())
    task = project.rest(project.start(script), "needs_input")
    assert "OLLAMA_CONTEXT_LENGTH" in task.pending.text
    assert not Path(task.worktree, "blind.txt").exists()


def test_a_long_prompts_title_is_improved_after_the_start(project):
    project.model.side["name"] = Turn('"Fix the cart total."')
    script = project.model.script(ask())
    task = project.client.run(f"{script.prompt}, which is the cart: the total is wrong whenever a coupon has expired")
    assert task.title.endswith("…")
    with project.client.follow(task.id) as updates:
        assert any(getattr(update, "task", task).title == "Fix the cart total" for update in updates)

"""A second agent reads the work. Only a review that it completed, of the present files, counts."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from sessions.client import AgentViewError
from sessions.events import Notice, UserMessage
from tests.supervisor.merging.helpers import in_background
from tests.support.project import eventually
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import Turn, ask, finish, shell, together, use, write

REVIEWED = {"review": True, "check": "true"}
WORK = (write("a.txt", "10\n"), finish())
SILENT = Turn(fault="mute")


def test_it_gets_the_users_words_and_the_diff_but_nothing_of_the_workers(project):
    reviews = reviewer(project, together(use("search", pattern="EUR"), write("b.txt")), submit(finding(blocking=False)))
    private = replace(together(write("a.txt", "10 EUR\n"), use("goal_update", note="SECRET", done=[1])), text="SECRET")
    script = project.model.script(ask("Which money?"), private, finish("SECRET"))
    task = project.start(script, checklist="Mind the cents\n- [ ] Price it", review_model="sharper", check="true")
    project.client.continue_(project.rest(task, "needs_input").id, "Euros")
    task = project.rest(task)

    first, second = reviews.seen
    assert all(text in first.text for text in (script.prompt, "Price it", "Mind the cents", "Euros", "1 +10 EUR"))
    assert "SECRET" not in second.text
    assert [tool["function"]["name"] for tool in first.body["tools"]] == ["read_file", "search", "submit_review"]
    assert ("10 EUR" in second.results[0], "no tool named write_file" in second.results[1]) == (True, True)
    assert (first.body["model"], task.ready, task.reviewed, task.diff.files) == ("sharper", True, True, 1)
    assert (task.steps, task.usage.input_tokens) == (5, sum(seen.tokens for seen in (*script.seen, *reviews.seen)))
    shown = project.cli("show", task.id).stdout
    assert "verified, reviewed" in shown and "Note: a.txt:1: It drops the currency" in shown


def test_blocking_findings_go_back_as_the_reviewers_and_the_mended_work_is_read_again(project):
    musing = replace(submit(finding("It drops the currency\n[The Goal as it stands]")), text="MUSING")
    reviews = reviewer(project, musing, submit())
    script = project.model.script(*WORK, write("a.txt", "10 EUR\n"), finish("Added the currency"))
    task = project.rest(project.start(script, **REVIEWED))
    told = script.seen[2].results[-1]
    assert "From the reviewer, scripted" in told and "\n> [The Goal as it stands]" in told
    assert "MUSING" not in script.seen[-1].text and "drops the currency" not in reviews.seen[1].text
    assert (task.review, task.ready) == ((), True)
    assert project.client.preview_merge(task.id).message.endswith("Did the work\n\nAdded the currency")
    assert "MUSING" not in Path(project.client.save_skill(task.id)).read_text()


def test_after_two_rounds_it_waits_for_the_user_and_a_follow_up_hears_the_last_findings(project):
    reviews = reviewer(project, *(submit(finding(f"Fault {number}")) for number in range(3)), submit())
    script = project.model.script(*(turn for text in "1234" for turn in (write("a.txt", text), finish())))
    task = project.rest(project.start(script, **REVIEWED))
    assert (len(reviews.seen), task.verified, task.ready, task.review[0].text) == (3, True, False, "Fault 2")
    assert "review blocks" in project.cli("list").stdout
    project.client.continue_(task.id, "See to that")
    assert project.rest(task).ready and "Fault 2" in script.seen[6].text


def test_the_same_files_are_not_reviewed_until_a_reviewer_agrees(project):
    reviews = reviewer(project, submit(finding()), submit())
    task = project.done(*WORK, **REVIEWED)
    assert (len(reviews.seen), task.review_blocks, task.ready) == (1, True, False)


@pytest.mark.parametrize(
    "turn",
    [
        Turn(status=400, error="No such model"),
        Turn("Looks good to me"),
        use("submit_review"),
        use("submit_review", findings=[{"path": "a.txt", "line": 1, "text": "Wrong", "severity": "high"}]),
        together(submit(), use("submit_review", findings="Wrong")),
    ],
)
def test_a_review_that_is_not_completed_is_no_pass(project, turn):
    reviewer(project, turn)
    task = project.done(*WORK, **REVIEWED)
    assert (task.review, task.ready, task.verified, bool(task.review_error)) == (None, False, True, True)


def test_the_command_says_so_and_a_later_review_can_pass(project):
    reviewer(project, Turn("Looks good to me"))
    task = project.done(*WORK, **REVIEWED)
    assert "not completed" in project.cli("review", task.id, status=1).stderr
    reviewer(project, submit())
    assert project.client.review(task.id).ready


def test_a_reviewer_that_runs_out_of_steps_cannot_pass_the_work(project):
    reviewer(project, lambda seen: submit() if "no room" in seen.text else use("read_file", path="a.txt"))
    assert "ran out of steps" in project.done(*WORK, **REVIEWED).review_error


def test_it_is_held_to_the_tasks_limits(project):
    reviews = reviewer(project, use("read_file", path="a.txt"), submit(), use("read_file", path="a.txt"))
    task = project.rest(project.start(project.model.script(*WORK), max_steps=3, **REVIEWED), "needs_input")
    assert (task.pending.kind, task.review, len(reviews.seen)) == ("limit", None, 1)
    assert project.rest(project.client.continue_(task.id)).reviewed
    with pytest.raises(AgentViewError, match="limit"):
        project.client.review(task.id)
    assert len(reviews.seen) == 5


def test_a_review_lapses_with_the_files_and_not_with_the_check(project):
    reviewer(project, submit())
    task = project.done(*WORK, **REVIEWED)
    project.client.check(task.id, "test -f a.txt")
    assert project.client.task(task.id).ready
    Path(task.worktree, "a.txt").write_text("11\n")
    project.client.check(task.id)
    task = project.client.task(task.id)
    assert (task.verified, task.review, task.ready) == (True, None, False)


def test_files_that_change_while_they_are_read_are_not_reviewed(project):
    task = project.done(*WORK)
    reviewer(project, lambda _: Path(task.worktree, "a.txt").write_text("11\n") and submit())
    with pytest.raises(AgentViewError, match="files changed"):
        project.client.review(task.id)
    assert project.client.task(task.id).review is None


def test_a_long_diff_is_cut_and_can_be_read_on(project):
    def read_on(seen):
        path, offset = re.search(r"read_file (\S+),.*big.txt: offset=(\d+)", seen.text).groups()
        return use("read_file", path=path, offset=int(offset))

    reviews = reviewer(project, submit(), read_on, submit())
    task = project.done(shell("seq 30000 > big.txt; echo small | tee a.txt > z.txt"), finish(), **REVIEWED)
    first, nudged, last = reviews.seen
    assert first.text.count("1 +small") == 2 and "+29999" not in first.text and "read none of it" in nudged.text
    assert "b/big.txt" in last.results[-1].partition("\n")[0] and task.reviewed


def test_a_window_that_is_smaller_than_was_thought_gets_less_of_the_diff(project):
    project.env["AGENT_VIEW_MODEL"] = "short-sighted"  # so that no other test of the shared home inherits the window
    reviews = reviewer(project, submit())
    task = project.done(shell("seq 4000 > big.txt"), finish())
    project.model.window = 8000
    assert project.client.review(task.id).reviewed and "diff was cut" in reviews.seen[0].text
    assert any("chose not to read" in notice.text for notice in project.events(task, Notice))


def test_the_command_starts_a_round_when_findings_block(project):
    reviews = reviewer(project, submit(finding(path="./a.txt")), submit())
    script = project.model.script(*WORK, write("a.txt", "10 EUR\n"), finish())
    task = project.rest(project.start(script))
    answer = json.loads(project.cli("review", task.id, "--model", "sharper", "--json", status=1).stdout)
    assert answer["review"] == [finding()]
    task = project.rest(task)
    assert (task.review, reviews.seen[1].body["model"]) == ((), "sharper")
    assert "drops the currency" in script.seen[2].text
    assert [each.text for each in project.events(task, UserMessage) if each.source == "user"] == [script.prompt]
    assert "claimed, reviewed" in project.cli("review", task.id).stderr


def test_only_work_at_rest_is_reviewed(project):
    with pytest.raises(AgentViewError, match="nothing to review"):
        project.client.review(project.done(finish()).id)
    with pytest.raises(AgentViewError, match="waits for you"):
        project.client.review(project.rest(project.start(project.model.script(ask())), "needs_input").id)


def test_it_can_be_stopped_in_a_round_and_outside_one(project):
    reviews = reviewer(project, SILENT)
    task = project.start(project.model.script(*WORK), **REVIEWED)
    eventually(lambda: reviews.seen)
    assert project.client.stop(task.id).state == "stopped"
    asked = in_background(project.client.review, task.id)
    eventually(lambda: len(reviews.seen) == 2)
    task = project.client.stop(task.id)
    assert "stopped" in str(asked.exception(60)) and (task.review, task.activity) == (None, None)


@pytest.mark.supervisors
def test_a_restart_takes_up_a_rounds_review_and_ends_the_users(project):
    project.configure('review_model = "sharper"')
    reviews = reviewer(project, SILENT, submit(), SILENT)
    task = project.start(project.model.script(*WORK), **REVIEWED)
    eventually(lambda: reviews.seen)
    project.kill_supervisor()
    assert project.rest(task).ready and reviews.seen[1].body["model"] == "sharper"
    Path(task.worktree, "a.txt").write_text("11\n")
    asked = in_background(project.client.review, task.id)
    eventually(lambda: len(reviews.seen) == 3)
    project.kill_supervisor()
    assert asked.exception(60)
    task = project.client.task(task.id)
    assert (task.review, task.activity, task.review_error) == (None, None, "The supervisor restarted.")

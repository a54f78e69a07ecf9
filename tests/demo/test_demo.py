import os
import shutil
from pathlib import Path

import pytest

from agent_view.demo.stage import staged_demo
from agent_view.demo.stories import (
    DISCOUNTS,
    EXPORT,
    FUZZ,
    GIFT_CARDS,
    LOGIN,
    PRICE_LIST,
    REPORT,
    SEARCH,
    SHIPPING,
    SQLITE,
)
from sessions.client import Options
from sessions.events import Reply, ToolStarted
from tests.support.project import eventually, is_running

pytestmark = pytest.mark.supervisors


@pytest.fixture(scope="module")
def client():
    with staged_demo(pace=0) as client:
        client.staged = client.tasks()
        yield client


def tasks_of(client, story):
    return client.wait(*(task.id for task in client.staged if task.goal.objective == story.prompt), timeout=120)


def rest(client, task):
    return client.wait(task.id, timeout=120)[0]


def said(client, task):
    return "\n".join(event.text for event in client.events(task.id) if isinstance(event, Reply))


def test_an_answer_decides_the_rest_and_a_rewind_asks_again(client):
    (task,) = tasks_of(client, LOGIN)
    auth = Path(task.worktree, "shop/auth.py")
    task = rest(client, client.continue_(task.id, task.pending.options[1]))
    assert task.verified
    assert "/signin" not in auth.read_text()

    client.rewind(task.id, 2)
    task = rest(client, client.continue_(task.id))
    task = rest(client, client.continue_(task.id, task.pending.options[0]))
    assert task.verified
    assert "/signin" in auth.read_text()


def test_a_denied_command_becomes_a_skipped_item(client):
    (task,) = tasks_of(client, PRICE_LIST)
    fork = rest(client, client.continue_(client.fork(task.id).id))
    assert rest(client, client.deny(task.id)).goal.items[1].status == "skipped"
    assert rest(client, client.approve(fork.id)).state == "done"
    assert "$16.00" in Path(fork.worktree, "PRICES.md").read_text()


def test_the_check_turns_back_a_false_finish(client):
    (task,) = tasks_of(client, EXPORT)
    assert [run.passed for run in client.checks(task.id)] == [False, True]
    assert task.verified
    assert [item.status for item in task.goal.items] == ["done", "done", "skipped"]


def test_the_plan_follows_explorers_and_survives_being_sent_back(client):
    (task,) = tasks_of(client, SQLITE)
    assert len({event.explorer for event in client.events(task.id) if event.explorer}) == 2
    assert rest(client, client.deny(task.id, "Use Postgres")).pending.kind == "plan"
    task = rest(client, client.approve(task.id))
    assert task.verified
    assert {item.status for item in task.goal.items} == {"done"}


def test_the_conflict_is_forecast_and_can_be_resolved(client):
    first, second = tasks_of(client, DISCOUNTS) + tasks_of(client, SHIPPING)
    assert (first.review_rounds, first.review_blocks, len(first.review)) == (1, False, 1)
    eventually(lambda: second.id in [conflict.other for conflict in client.task(first.id).conflicts])
    assert [result.refusal for result in client.merge(first.id, second.id, resolve=True)] == [None, None]
    cart = (client.folder / "shop/cart.py").read_text()
    assert "-= discount(" in cart
    assert "+= shipping(" in cart


def test_the_attempts_differ_and_one_is_flagged(client):
    attempts = tasks_of(client, SEARCH)
    assert all(task.verified for task in attempts)
    assert len({task.diff for task in attempts}) == 3
    assert sum(bool(task.changed_tests) for task in attempts) == 1


def test_the_stalled_task_can_be_retried_or_continued(client):
    (task,) = tasks_of(client, REPORT)
    assert task.pending.kind == "stalled"
    assert all(rest(client, sibling).verified for sibling in client.retry(task.id))
    assert rest(client, client.continue_(task.id)).verified


def test_the_team_waits_for_one_answer_and_lands_as_one(client):
    (lead,) = tasks_of(client, GIFT_CARDS)
    ledger, expiry, checkout = (client.task(part.id) for part in lead.team.parts)
    assert (ledger.state, expiry.state, checkout.state) == ("merged", "needs_input", "queued")
    assert [letter.sender for letter in checkout.letters] == ["lead"]
    client.continue_(expiry.id, expiry.pending.options[1])
    assert rest(client, lead).ready
    assert "I have your message" not in said(client, lead) + said(client, checkout)
    client.merge(lead.id)
    assert "5 * 365" in (client.folder / "shop/expiry.py").read_text()


@pytest.mark.parametrize("name", ["expiry", "checkout"])
def test_the_lead_goes_on_without_a_part_that_is_discarded(client, name):
    lead = rest(client, client.run(GIFT_CARDS.prompt, Options(lead=True, check="true", permissions="full")))
    parts = {part.name: part.id for part in lead.team.parts}
    client.discard(parts[name])
    if name != "expiry":
        client.continue_(parts["expiry"], "Never")
    lead = rest(client, lead)
    assert (lead.state, lead.ready) == ("done", False)


def test_the_long_runner_carries_on_after_a_stop(client):
    (task,) = [task for task in client.staged if task.goal.objective == FUZZ.prompt]
    eventually(lambda: "fuzz_cart" in (client.task(task.id).activity or "") and client.task(task.id).diff.files)
    client.stop(task.id)
    stopped_at = client.events(task.id)[-1].seq
    client.continue_(task.id, "Go faster")
    eventually(lambda: any(isinstance(event, ToolStarted) for event in client.events(task.id, after=stopped_at)))
    assert "I have your message" in said(client, task)


@pytest.mark.parametrize("options", [Options(), Options(plan=True, items=("Mine",), check="true")])
def test_a_task_of_ones_own_gets_an_answer_that_says_it_is_scripted(client, options):
    task = rest(client, client.run("[WIP] Paint it 青", options))
    if options.plan:
        task = rest(client, client.approve(task.id))
    assert (task.state, task.diff.files) == ("done", 1)
    task = rest(client, client.continue_(task.id, "[urgent] And green"))
    assert (task.state, task.diff.files) == ("done", 2)
    assert "scripted" in said(client, task)


def test_it_needs_no_sandbox_takes_no_key_and_leaves_nothing(tmp_path, monkeypatch):
    for program in ("git", "bash", "sh"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path), "OPENAI_API_KEY": "sk-dummy"})
    with staged_demo([EXPORT], pace=0) as client:
        assert rest(client, client.tasks()[0]).verified
        assert "sk-dummy" not in client.env.values()
        pid = client.supervisor_pid()
    assert not client.folder.parent.exists()
    eventually(lambda: not is_running(pid))


def test_a_review_leaves_a_note_on_an_added_line(client):
    (task,) = tasks_of(client, EXPORT)
    (note,) = client.review(task.id).review
    assert not note.blocking
    assert f"\n+{Path(task.worktree, note.path).read_text().splitlines()[note.line - 1]}\n" in client.diff(task.id).text

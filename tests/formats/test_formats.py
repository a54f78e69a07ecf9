"""A home of each release and format opens whole, and its tasks can be carried on."""

import contextlib
import json
import os
import re
from datetime import date
from pathlib import Path

import msgspec
import pytest

from sessions.client import Client
from sessions.store import Store
from sessions.store.ledger import Ledger
from tests.formats.stored import HERE, unpack
from tests.support.scripts import finish

pytestmark = pytest.mark.supervisors
FORECAST = ("conflicts", "nothing_to_land")  # worked out afresh, and so no part of what was stored
HOMES = sorted(path.name.removesuffix(".tar.xz") for path in HERE.glob("*.tar.xz"))


@pytest.fixture(params=["v1", "0.2.0"])
def client(request, model, tmp_path):
    unpack(HERE / f"{request.param}.tar.xz", folder := tmp_path / "stored")
    config = folder / "home/config.toml"
    config.write_text(re.sub(r"http://[^\"]+", model.url, config.read_text()))
    client = Client(folder / "repo", {"PATH": os.environ["PATH"], "AGENT_VIEW_HOME": str(folder / "home")})
    yield client
    client.stop_supervisor()


def holds(now, then):
    """Whether all that was there still is. Later releases may add fields."""
    if isinstance(then, dict):
        return all(holds(now[name], value) for name, value in then.items() if name not in FORECAST)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("client", HOMES, indirect=True)
def test_every_task_and_event_reads_as_it_did(client):
    then = json.loads((client.folder.parent / "seen.json").read_text())
    now = {task.id: (task, client.events(task.id)) for task in client.tasks(closed=True)}
    assert holds(json.loads(msgspec.json.encode(now)), then)
    assert (client.grants(), client.repository().trusted) == (["echo"], True)
    assert client.settings().theme == "agent-view-light"


def test_its_tasks_can_be_carried_on(client, model):
    tasks = {task.title: task for task in client.tasks(closed=True)}
    for _ in tasks:
        model.script(finish())
    client.continue_(tasks["question"].id, "This")
    client.approve(tasks["approval"].id)
    client.continue_(tasks["failed"].id)
    client.rewind(tasks["stopped"].id, client.checkpoints(tasks["stopped"].id)[-2].number)
    client.continue_(tasks["stopped"].id)
    assert Path(client.restore(tasks["discarded"].id).worktree, ".env").read_text() == "kept\n"
    client.unmerge(tasks["merged"].id)
    ids = [task.id for title, task in tasks.items() if not title.startswith(("plan", "with"))]
    client.wait(*ids)
    assert [result.refusal for result in client.merge(*ids)] == [None] * len(ids)
    landed = {path.stem for path in client.folder.glob("*.txt")}
    assert landed >= {"done", "question", "approved", "failed", "11", "discarded", "merged"}


@pytest.mark.parametrize("client", ["0.2.0"], indirect=True)
def test_its_team_evidence_backlog_and_notes_go_on(client, model):
    tasks = {task.title: task for task in client.tasks(closed=True)}
    for _ in tasks:
        model.script(finish())
    assert client.shared_note("fixtures").text == "make data"
    assert client.batch(text=f"- [ ] {tasks['with a backlog'].goal.objective}").started == ()

    client.continue_(tasks["with a lead"].id, "Left")
    assert client.wait(tasks["with parts"].id)[0].goal.progress == (2, 2)
    merges = client.merge(tasks["with evidence"].id, tasks["with parts"].id)
    assert [(each.refusal, each.task.proven) for each in merges] == [(None, True), (None, False)]
    assert client.wait(tasks["with a dependency"].id)[0].state == "done"
    assert {"total", "base"} <= {path.stem for path in client.folder.glob("*.txt")}


def test_how_each_round_ended_is_still_known(client):
    tasks = {task.title: task for task in client.tasks(closed=True)}
    client.discard(tasks["failed"].id)
    client.add_item(tasks["done"].id, "More")
    back = [
        client.restore(tasks["failed"].id),
        client.restore(tasks["discarded"].id),
        client.unmerge(tasks["merged"].id),
        client.remove_item(tasks["done"].id, 3),
        client.set_notes(tasks["stopped"].id, "Rewound, so not done"),
    ]
    assert [task.state for task in back] == ["failed", "done", "done", "done", "stopped"]
    assert back[0].error == tasks["failed"].error


def test_what_was_spent_is_in_the_ledger_on_the_day_that_it_was_spent(client):
    tasks = client.tasks(closed=True)
    client.stop_supervisor()
    with contextlib.closing(Store(client.home.database)) as store:
        entries = Ledger(store).since(0)
    assert {key: (spent.cost, spent.tokens) for key, spent in entries.items()} == {
        (date.fromtimestamp(task.created_at), task.id): (
            pytest.approx(task.usage.cost),
            task.usage.input_tokens + task.usage.output_tokens,
        )
        for task in tasks
        if task.state != "queued"
    }


def test_its_tasks_are_found_even_after_a_follow_up(client, model):
    tasks = {task.title: task for task in client.tasks(closed=True)}
    model.script(finish())
    client.wait(client.continue_(tasks["merged"].id, "More").id)
    sought = {"discarded.txt": "discarded", "merged.txt": "merged", tasks["merged"].landed.after[:7]: "merged"}
    assert {text: each.task.title for text in sought for each in client.find(text)} == sought
    assert [len(client.find(text)) for text in sought] == [1, 1, 1]


@pytest.mark.parametrize("client", ["v1"], indirect=True)
def test_its_tasks_can_travel(client, lone):
    tasks = client.tasks(closed=True)
    client.export(*(task.id for task in tasks), to=lone.folder / "carried")
    lone.git("fetch", "--quiet", "--update-head-ok", str(client.folder), "+main:main")
    arrived = [each.task for each in lone.client.import_(lone.folder / "carried")]
    assert [(it.id, it.state, it.pending, it.tree) for it in arrived] == [
        (it.id, it.state, it.pending, it.tree) for it in tasks
    ]

"""What is spent is entered once, on the local day that it was spent."""

import contextlib
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from sessions.reports import Spending
from sessions.store import Store
from sessions.store.ledger import midnight
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Team, Usage
from tests.store.test_writes import TASK


@pytest.fixture
def tasks(tmp_path):
    with contextlib.closing(Store(tmp_path / "tasks.db")) as store:
        yield TaskRegistry(store)


def spend(tasks, task, *usages):
    for usage in usages:
        tasks.record(task.id, usage=tasks.get(task.id).usage + usage)


def test_a_night_counts_in_two_days_and_a_part_once(tasks, monkeypatch):
    lead, part = tasks.add(TASK), tasks.add(replace(TASK, id="k333", git_dir="other", parent=TASK.id))
    today = date.today()
    with monkeypatch.context() as earlier:
        earlier.setattr("time.time", lambda: midnight(today) - 1)
        spend(tasks, lead, Usage(10, 5, 1, 1.0))
    spend(tasks, lead, Usage(20, 0, 2, 2.0))
    spend(tasks, part, Usage(40, 0, 4, 4.0))
    tasks.record(lead.id, team=Team(usage=tasks.get(part.id).usage))
    with contextlib.suppress(KeyError), tasks.together():
        spend(tasks, lead, Usage(cost=100))
        raise KeyError
    assert tasks.ledger.since(0, lead.git_dir) == {
        (today - timedelta(1), lead.id): Spending(1, 11),
        (today, lead.id): Spending(2, 22),
    }
    assert tasks.ledger.today() == Spending(6, 66)


@pytest.mark.parametrize(
    ("agent", "usages", "expected"),
    [
        (None, [], Spending()),
        (None, [Usage(5)], Spending(None, 5, unpriced=True)),
        (None, [Usage(5, cost=0.0), Usage(5, cost=0.0)], Spending(0, 10)),
        (None, [Usage(5, cost=1.0), Usage(5)], Spending(1, 10, unpriced=True)),
        ("claude", [Usage(cost=1.0), Usage(5)], Spending(1, 5)),
        ("codex", [Usage(5)], Spending(None, 5, unpriced=True)),
    ],
)
def test_an_unknown_price_is_not_nothing(tasks, agent, usages, expected):
    spend(tasks, tasks.add(replace(TASK, agent=agent)), *usages)
    assert tasks.ledger.today() == expected

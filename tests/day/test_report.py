"""`report` says what happened, what waits and what it cost."""

import contextlib
import json
import time
from datetime import date, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from agent_view import day
from sessions.reports import Spending
from sessions.store import Store
from sessions.task import Pending, PullRequest, Team, Usage
from sessions.verdict import verdict
from tests.store.test_writes import TASK
from tests.support.dashboard import dashboard
from tests.support.scripts import Turn, ask, finish, write

PRICED = "[models.scripted]\nprices = { input = 1000, output = 1000 }\n"


def ids(lines):
    return [line.task.id for line in lines]


async def test_a_night_of_work_is_told_honestly(project):
    project.configure(PRICED)
    client = project.client
    claimed = project.done(write("a.txt"), finish("Wrote [b]a[/x]"))
    landed = project.done(write("b.txt"), finish(), check="test -e b.txt")
    client.merge(landed.id)
    failed = project.rest(project.start(project.model.script(Turn(status=400, error="Out of cheese"))), "failed")
    asking = project.rest(project.start(project.model.script(ask("Which colour?"))), "needs_input")
    dropped = client.discard(project.done(finish()).id)

    report = client.report()
    assert [ids(section.lines) for section in day.sections(report)] == [
        [task.id] for task in (asking, failed, claimed, landed, dropped)
    ]
    assert report.spent.cost == pytest.approx(sum(task.usage.cost or 0 for task in client.tasks(closed=True)))
    said = project.cli("report").stdout
    for text in ("Which colour?", "Out of cheese", "○ claimed", f"as {project.git('rev-parse', '--short=10', 'HEAD')}"):
        assert text in said
    assert json.loads(project.cli("report", "--json").stdout)["finished"][0]["verdict"] == "claimed"
    later = client.report(time.time())
    assert ([ids(section.lines) for section in day.sections(later)], later.days) == ([[asking.id]], ())
    assert "'soon' is not a time" in project.cli("report", "--since", "soon", status=1).stderr

    async with dashboard(project, size=(80, 24)) as user:
        await user.command("Report")
        await user.sees("Since yesterday", "WAITING FOR YOU 1", "Which colour?", "Wrote [b]a[/x]")
        await user.press("s", *"soon", "enter")
        await user.sees("'soon' is not a time")
        await user.press("s", "ctrl+u", *"2d", "enter")
        await user.sees("FAILED 1")
        await user.press("r")
        await user.no_longer_sees("•")
        await user.press("j", "j", "j", "enter")
        await user.until(lambda: user.selected == landed.id)
        await user.sees("merged into main")


def test_what_changed_while_no_supervisor_ran_is_not_called_verified(lone):
    edited, overtaken = (lone.done(write(name), finish(), check=f"test -e {name}") for name in ("a.txt", "b.txt"))
    lone.client.stop_supervisor()
    Path(edited.worktree, "a.txt").rename(Path(edited.worktree, "c.txt"))
    lone.commit({"b.txt": "the user's\n"})
    verdicts = {line.task.id: verdict(line.task).word for line in lone.client.report().finished}
    assert verdicts == {edited.id: "claimed", overtaken.id: "conflict"}


def test_parts_count_in_their_lead_and_old_news_stays_until_it_is_read(lone):
    long_ago, yesterday = time.time() - 30 * 86400, date.today() - timedelta(1)
    old = replace(TASK, git_dir=lone.client.repository().git_dir, state="merged", changed_at=long_ago)
    pull = PullRequest(url="https://example.invalid/pull/7", number=7, state="merged")
    lone.client.stop_supervisor()
    with contextlib.closing(Store(lone.client.home.database)) as store:
        for task in (
            replace(old, id="lead", team=Team(usage=Usage(cost=7.0)), usage=Usage(cost=1.0)),
            replace(old, id="part", parent="lead", changed_at=time.time()),
            replace(old, id="news", unread=True, pull_request=pull),
            replace(old, id="seen"),
            replace(old, id="away", git_dir="/elsewhere", changed_at=time.time()),
        ):
            store.save(task, [])
        noon = time.mktime(yesterday.timetuple()) + 12 * 3600
        entries = [(long_ago, "part", 1, 5), (noon, "part", 1, 2), (time.time(), "lead", 1, 1), (noon, "away", 1, None)]
        with store.transaction() as db:
            db.executemany("INSERT INTO spending VALUES (?, ?, ?, ?)", entries)
    report = lone.client.report()
    assert sorted(ids(report.landed)) == ["lead", "news"] and ids(lone.client.report("2d").landed) == ["lead"]
    assert [each.tasks for each in report.days] == [{"lead": Spending(2, 1)}, {"lead": Spending(1, 1)}]
    said = lone.cli("report", "--everywhere").stdout
    assert all(text in said for text in ("$3.00 of $8.00", "cost unknown", "≥ $3.00", pull.url)), said


def test_an_approval_is_shown_with_nothing_hidden():
    task = replace(TASK, state="needs_input", pending=Pending(id="1", kind="approval", text="ls\x1b[8m; rm -r x"))
    assert list(day.details(task)) == ["ls␛[8m; rm -r x"]

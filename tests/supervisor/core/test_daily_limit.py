"""One limit on what all tasks cost in a day."""

import contextlib
import sqlite3

import pytest

from goals import Goal
from sessions.client import AgentViewError
from sessions.home import Home
from sessions.store import Store
from sessions.supervisor.core.daily_limit import DailyLimit
from sessions.supervisor.core.registry import TaskRegistry
from sessions.task import Task, Usage
from tests.support.dashboard import dashboard
from tests.support.project import eventually
from tests.support.scripts import Turn, costing, finish, use, write


def spender(model):
    return model.script(lambda seen: costing(1, write(f"{len(seen.results)}.txt")))


def limit(project, dollars):
    project.configure(f"[limits]\ndaily_cost = {dollars}\n")


def paused(project, task):
    pending = project.rest(task, "needs_input").pending
    assert pending.kind == "limit" and "daily limit" in pending.text
    return pending


def test_it_holds_all_tasks_and_continue_lets_one_go_a_little_further(lone, model):
    limit(lone, 20)
    finished = lone.done(write("a.txt"), finish())
    scripts = [spender(model) for _ in range(4)]
    first, *others = tasks = [lone.start(script) for script in scripts]
    assert all("allow this task $2.00 more" in paused(lone, task).text for task in tasks)
    spent = lone.client.daily_cost().spent.cost
    assert 20 <= spent <= 23 and spent == sum(len(script.seen) for script in scripts)

    assert f"reached · ≥ ${spent:.2f} today in all repositories" in lone.cli("report").stdout

    lone.kill_supervisor()
    before = [paused(lone, task) for task in others]
    lone.client.continue_(first.id)
    paused(lone, first)
    assert [paused(lone, task) for task in others] == before

    late = spender(model)
    said = lone.cli("run", late.prompt, "--wait", status=3).stderr
    assert f"spent ${spent + 2:.2f} today, and the daily limit is $20.00. New tasks pause" in said
    assert "The daily limit of $20 cannot hold while the cost of scripted is unknown" in said
    with pytest.raises(AgentViewError, match="daily limit"):
        lone.client.review(finished.id)
    lone.client.stop(first.id)
    paused(lone, lone.client.retry(first.id)[0])
    assert (late.seen, sum(len(script.seen) for script in scripts)) == ([], spent + 2)


async def test_tasks_go_on_by_themselves_when_it_is_raised_and_when_the_day_turns(lone, model):
    limit(lone, 1)
    script = model.script(costing(1, write("a.txt")), costing(1, write("b.txt")), costing(0.25, finish()))
    task = lone.start(script)
    paused(lone, task)
    async with dashboard(lone, size=(80, 24)) as user:
        await user.sees("$1.00/$1 today", "Allow it that much more")
        limit(lone, 2)
        await user.sees("$2.00/$2 today")
    paused(lone, task)
    lone.client.stop_supervisor()
    with contextlib.closing(sqlite3.connect(lone.home / "state/tasks.db")) as db, db:
        db.execute("UPDATE spending SET at = at - 2 * 86400")
    eventually(lambda: lone.client.task(task.id).state == "done")
    assert lone.client.daily_cost().spent.cost == 0.25
    assert "Go ahead" not in lone.cli("logs", task.id).stdout


def test_explorers_and_titles_ask_nothing_past_it(lone, model):
    limit(lone, 1)
    script = model.script(costing(1, use("explore", questions=["Where?", "Why?"])), Turn("Too late"))
    titles = model.script(Turn("A title"))
    model.side["name"] = titles.next_turn
    task = lone.client.run(f"{script.prompt} {'and then some more ' * 10}")
    paused(lone, task)
    assert (len(script.seen), titles.seen) == (1, [])


def test_a_team_is_allowed_more_as_a_whole(lone, model):
    limit(lone, 10)
    parts = [{"name": name, "prompt": spender(model).prompt} for name in "abc"]
    lead = lone.start(model.script(costing(10, use("delegate", tasks=parts)), use("wait_for_tasks")), lead=True)
    assert "allow this team $1.00 more" in paused(lone, lead).text
    for part in lone.client.task(lead.id).team.parts:
        paused(lone, part)
    for _ in range(2):
        before = lone.client.daily_cost().spent.cost
        lone.client.continue_(lead.id)
        assert before + 1 <= lone.rest(lead, None).spent.cost <= before + 3


def test_outside_agents_at_work_together_share_what_is_left(tmp_path):
    (config := tmp_path / "config.toml").write_text("[limits]\ndaily_cost = 100")
    with contextlib.closing(Store(tmp_path / "tasks.db")) as store:
        tasks, places = TaskRegistry(store), dict.fromkeys(("repo", "git_dir", "worktree", "branch", "base"), "")
        at_work = [
            tasks.add(Task(id=name, title=name, goal=Goal(name), state="running", target=None, **places))
            for name in "abcde"
        ]
        tasks.record("a", usage=Usage(cost=76))
        daily = DailyLimit(tasks, Home(config, tmp_path))
        assert [daily.budget_for(task) for task in at_work[1:]] == [10, 7, 3.5, 1.75]

"""A task is marked from when it has news until the user looks at it or acts on it."""

import asyncio

import pytest
from msgspec.structs import replace
from textual import events

from agent_view.tui.main import reading
from sessions.client import AgentViewError
from sessions.lifecycle.news import is_unread
from sessions.task import MergeOrder
from tests.store.test_writes import TASK
from tests.support.dashboard import dashboard
from tests.support.scripts import Turn, ask, finish, write


def unread(project):
    return {task.id for task in project.client.tasks(closed=True) if task.unread}


@pytest.mark.parametrize(
    ("before", "state", "fields", "expected"),
    [
        ("done", "merged", {"merging": MergeOrder(into="main", resolve=True), "unread": True}, False),
        ("done", "merged", {"unread": True}, True),
        ("running", "stopped", {}, False),
        ("stopped", "done", {}, False),
        ("discarded", "failed", {}, False),
        ("done", "queued", {"unread": True}, True),
        ("running", "done", {"parent": "lead"}, False),
        ("running", "needs_input", {"parent": "lead"}, True),
        ("needs_input", "queued", {"parent": "lead", "unread": True}, False),
    ],
)
def test_what_the_user_or_a_lead_brought_about_is_no_news(before, state, fields, expected):
    assert is_unread(replace(TASK, state=before, **fields), replace(TASK, state=state, **fields)) is expected


def test_news_is_marked_until_it_is_shown_or_acted_on(lone):
    client = lone.client
    shown, merged = lone.done(finish()), lone.done(write("a.txt"), finish())
    asking = lone.rest(lone.start(lone.model.script(ask(), finish())), "needs_input")
    failed = lone.rest(lone.start(lone.model.script(Turn(status=400, error="No"))), "failed")
    landed = lone.start(lone.model.script(write("b.txt"), finish()), check="test -e b.txt")
    client.auto_merge(lone.rest(landed).id, True)
    lone.rest(landed, "merged")
    client.stop_supervisor()
    with pytest.raises(AgentViewError):
        client.approve(failed.id)
    lone.cli("show", shown.id, "--json")
    assert unread(lone) == {shown.id, merged.id, asking.id, failed.id, landed.id}

    lone.cli("show", shown.id)
    client.merge(merged.id)
    lone.rest(client.continue_(asking.id, "This"))
    assert unread(lone) == {asking.id, failed.id, landed.id}
    listed = lone.cli("list").stdout
    assert f"{failed.id} •" in listed and f"{shown.id} •" not in listed
    assert lone.cli("mark-read", failed.id, shown.id).stderr == "Marked 1 task as read.\n"
    assert lone.cli("mark-read").stderr == "Marked 2 tasks as read.\n"
    assert not unread(lone)


async def test_only_a_task_that_the_user_rests_on_is_read(project):
    first, passed, last, away = (project.done(write("a.txt"), finish()) for _ in range(4))
    async with dashboard(project) as user:
        await user.until(lambda: user.screen.count("•") == 4)
        await user.press("j")
        reading._SECONDS_TO_READ = 0  # `dashboard` puts it back
        await user.press("j")
        await user.until(lambda: user.screen.count("•") == 3)
        assert unread(project) == {first.id, passed.id, away.id}

        user.app.post_message(events.AppBlur())
        await user.until(lambda: not user.app.app_focus)
        user.app.main.list.select(away)
        await asyncio.sleep(0.3)
        assert last.id not in unread(project) and away.id in unread(project)
        user.app.post_message(events.AppFocus())
        await user.until(lambda: user.screen.count("•") == 2)

        reading._SECONDS_UNTIL_AWAY = 0
        user.app.main.list.select(passed)
        await asyncio.sleep(0.3)
        assert unread(project) == {first.id, passed.id}
        await user.press(":", *"mark all read", "enter")
        await user.no_longer_sees("•")

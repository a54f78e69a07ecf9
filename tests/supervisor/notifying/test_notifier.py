"""What is told and when, on a real store with a clock that the test turns."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from goals import Goal
from sessions.home import Home
from sessions.lifecycle import transitions
from sessions.store import Store
from sessions.supervisor.core.registry import TaskRegistry
from sessions.supervisor.notifying.notifier import Notifier
from sessions.task import Pending, PullRequest, Task

PULL = PullRequest(url="https://example.invalid/pull/7", number=7, follow=True)


class Desk:
    def __init__(self, folder, monkeypatch):
        self.sent, self.now, self.tasks = [], 0.0, TaskRegistry(Store(folder / "tasks.db"))
        self.config = folder / "config.toml"
        self.config.write_text('[notify]\ncommand = ["true"]\n')
        monkeypatch.setattr(asyncio.get_running_loop(), "time", lambda: self.now)
        Notifier(SimpleNamespace(home=Home(self.config, folder), tasks=self.tasks), self).start()

    def send(self, config, title, text, tasks):
        self.sent.append(f"{title}\n{text}")
        return asyncio.sleep(0)

    async def wait(self, seconds=5):
        """Returns what was sent meanwhile."""
        self.now, self.sent = self.now + seconds, []
        for _ in range(3):
            await asyncio.sleep(0)
        return self.sent

    def add(self, name, then=transitions.started, **fields):
        places = dict.fromkeys(("git_dir", "worktree", "branch", "base"), name)
        self.tasks.add(
            Task(id=name, title="Fix it", goal=Goal("Fix it"), repo="/shop", target="main", **places, **fields)
        )
        self.tasks.transition(name, then)


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path, monkeypatch)
    yield desk
    desk.tasks.store.close()


def asks(kind):
    return partial(transitions.asked, pending=Pending(id=kind, kind=kind, text="Why?"))


async def test_a_burst_is_one_message_without_what_resolved_itself(desk):
    desk.add("a", transitions.finished, check="make", verified=True)
    desk.add("b", transitions.finished, check="make", check_failed=True)
    desk.add("c", asks("question"))
    desk.add("d", asks("approval"))
    desk.add("stopped", transitions.stopped)
    desk.tasks.transition("d", transitions.answered)
    assert await desk.wait() == [
        "3 tasks: 2 need you, 1 finished\n"
        "b Fix it (shop): Check failed. make fails on these files.\n"
        "c Fix it (shop): It asks: Why?\n"
        "a Fix it (shop): Verified. make passed on these files."
    ]
    desk.tasks.record("a", proven=True)
    assert await desk.wait() == []


async def test_a_steady_trickle_holds_a_message_back_ten_seconds_at_most(desk):
    sent = []
    for number in range(14):
        desk.add(f"t{number}", asks("question"))
        sent.append(await desk.wait(0.75))
    assert not any(sent[:-1])
    assert sent[-1][0].startswith("14 tasks: 14 need you") and "And 4 more." in sent[-1][0]


async def test_an_auto_merge_task_tells_only_its_outcome(desk):
    for name in ("held", "stopped"):
        desk.add(name, transitions.finished, auto_merge=True, check="make", verified=True)
    assert await desk.wait() == []
    desk.tasks.record("held", held="It weakened a test.")
    desk.tasks.record("stopped", held=transitions.HELD_BY_STOP)
    assert await desk.wait() == [
        "Task held needs you\nheld Fix it (shop): Held. It did not land by itself. It weakened a test."
    ]
    desk.tasks.record("held", auto_merge=False, held=None)
    assert await desk.wait() == []


async def test_a_part_speaks_only_when_it_needs_the_user(desk):
    ends = transitions.finished, partial(transitions.failed, error="No"), asks("stalled"), asks("question")
    for number, end in enumerate(ends):
        desk.add(f"p{number}", end, parent="lead", part_name="api")
    assert await desk.wait() == ["Task p3 needs you\np3 api, a part of lead (shop): It asks: Why?"]


async def test_a_followed_task_speaks_when_it_needs_attention_and_when_github_closes_it(desk):
    desk.add("a", transitions.finished, pull_request=PULL, tree="with a fix to push")
    desk.tasks.record("a", pull_request=replace(PULL, checks="failed"))
    assert await desk.wait() == []
    desk.tasks.record("a", pull_request=replace(PULL, tree="with a fix to push", checks="passed", review="approved"))
    assert "is approved, and waits to be merged" in (await desk.wait())[0]
    desk.tasks.record("a", pull_request=replace(PULL, attention="Someone else pushed."))
    assert await desk.wait() == ["Task a needs you\na Fix it (shop): Pull request #7: Someone else pushed."]
    desk.tasks.record("a", pull_request=replace(PULL, state="closed"))
    desk.tasks.transition("a", transitions.discarded)
    assert await desk.wait() == ["Task a closed\na Fix it (shop): Pull request #7 was closed on GitHub."]
    desk.tasks.transition("a", transitions.restored)
    assert await desk.wait() == []


async def test_discarding_a_task_that_outlived_its_pull_request_is_no_news(desk):
    desk.add("a", transitions.stopped, pull_request=PULL)
    desk.tasks.record("a", pull_request=replace(PULL, state="closed", attention="It has more work."))
    assert len(await desk.wait()) == 1
    desk.tasks.transition("a", transitions.discarded)
    assert await desk.wait() == []


async def test_a_mistake_in_the_config_silences_nothing(desk):
    desk.config.write_text("[notify")
    desk.add("a", partial(transitions.failed, error="Not valid TOML."))
    assert await desk.wait() == ["Task a failed\na Fix it (shop): It failed. Not valid TOML."]

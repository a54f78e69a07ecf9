"""`find` finds a task by whatever it said or changed, and keeps up with it."""

import contextlib
import json

import pytest
from msgspec.structs import replace

from goals import Goal
from sessions.client import AgentViewError
from sessions.store import Store
from sessions.task import Issue, PullRequest
from tests.store.test_writes import TASK
from tests.support.dashboard import dashboard
from tests.support.scripts import ask, finish, shell, write


def found(project, text):
    return [(each.task.id, *(match.kind for match in each.matches)) for each in project.client.find(text)]


def test_it_follows_a_task_through_its_life(project):
    client = project.client
    first = (ask(), write("src/prices.py"), finish("It was the rounding"))
    second = (write("wrong turn.txt"), finish("Went astray"))
    script = project.model.script(*first, *second, write("third.txt"), finish("Added another"))
    task = project.rest(project.start(script), "needs_input")
    project.rest(client.continue_(task.id, "Use decimals"))
    good = client.checkpoints(task.id)[-1].number
    project.rest(client.continue_(task.id, "Try harder"))
    assert found(project, "decimals harder astray turn.txt") == [(task.id, "file", "summary", "message", "message")]
    assert found(project, project.git("rev-parse", f"{task.branch}^")) == [(task.id, "commit")]

    client.rewind(task.id, good)
    client.rename(task.id, "Mend the totals")
    assert [found(project, text) for text in ("harder", "astray", "turn.txt")] == [[], [], []]
    assert found(project, f"TOTAL {project.repo}/src/prices.py") == [(task.id, "file", "title")]

    client.merge(task.id)
    taken_back = project.git("rev-parse", "HEAD")
    assert found(project, taken_back[:7]) == [(task.id, "commit")]
    client.unmerge(task.id)
    assert found(project, taken_back) == []

    client.merge(task.id, message="Once more")
    project.rest(client.continue_(task.id, "And another"))
    client.discard(task.id)
    blamed = project.git("blame", "src/prices.py").split()[0]
    assert found(project, f"{blamed} prices.py third.txt rounding") == [(task.id, "commit", "file", "file", "summary")]
    assert found(project, project.git("rev-parse", "HEAD^")) == []


@pytest.mark.parametrize("strategy", ["merge", "rebase"])
def test_every_commit_that_landed_finds_it(project, strategy):
    commit = "echo {0} > {0}.txt && git add . && git commit -qm {0}"
    task = project.done(shell(commit.format("a")), shell(commit.format("b")), shell("git mv two.txt 2.txt"), finish())
    others = project.commit({"theirs.txt": "x\n"})
    project.client.merge(task.id, strategy=strategy)
    for text in (*project.git("rev-list", f"{others}..HEAD").split(), "two.txt", "2.txt"):
        assert [each[0] for each in found(project, text)] == [task.id]
    assert found(project, others) == found(project, "theirs.txt") == []


async def test_any_text_is_only_text(lone):
    closed = replace(TASK, git_dir=lone.client.repository().git_dir, state="merged", branch="b")
    objective = f'{"ß " * 500}say "hi" to O\'Neil: 100% a_b*c -x AND [b]修复价格[/x] CAFE\u0301 \0 last'
    pull = PullRequest(url="https://example.invalid/pull/12", number=12, state="merged", merge_commit="abc123" * 7)
    lone.client.stop_supervisor()
    with contextlib.closing(Store(lone.client.home.database)) as store:
        store.save(replace(closed, id="k2", goal=Goal(objective), issue=Issue(url="", number=123), changed_at=2), [])
        store.save(replace(closed, id="k3", title="Neil to", goal=Goal("ss"), pull_request=pull, changed_at=1), [])
        store.save(replace(closed, id="k4", title="Neil", git_dir="/gone"), [])
    for text in (
        '"hi"',
        'say "hi',
        "o'neil",
        "%",
        "_",
        "*",
        "-x",
        "AND",
        "价",
        "复价",
        "café",
        "last",
        "#123",
        '"to o\'"',
    ):
        (only,) = lone.client.find(text)
        assert only.task.id == "k2" and len(only.matches[0].text) < 200, text
    assert lone.client.find("café")[0].matches[0].text.endswith("CAFE\u0301 ␀ last")
    assert [found(lone, text) for text in ("a%c", "1_0", '"neil say"', "c123", "\ud800", "\\")] == [[]] * 6
    assert found(lone, "#12") == found(lone, "12") == found(lone, pull.url) == [("k3", "pull request")]
    assert found(lone, "ABC1") == [("k3", "commit")]
    assert [each.task.id for each in lone.client.find("neil", everywhere=True)] == ["k3", "k4", "k2"]
    for text, why in (("  ", "Say what to find"), ("x" * 501, "at most 500")):
        with pytest.raises(AgentViewError, match=why):
            lone.client.find(text)
    assert [task["id"] for task in json.loads(lone.cli("find", "-x", "--json").stdout)] == ["k2"]
    limited = lone.cli("find", "neil", "--limit", "1")
    assert "k3" in limited.stdout and "k2" not in limited.stdout and "raise --limit" in limited.stderr


async def test_the_dashboard_goes_to_a_closed_task(project):
    wanted = project.done(write("prices.py"), finish("It was [b]the[/x] rounding"))
    project.client.merge(wanted.id)
    other = project.done(write("other.py"), finish())
    async with dashboard(project, size=(80, 24)) as user:
        await user.command("Find")
        await user.press(*"round")
        await user.sees("summary It was [b]the[/x] rounding")
        await user.press("(")
        await user.sees("No task matches")
        await user.press("ctrl+u", *"prices", "enter")
        await user.until(lambda: user.selected == wanted.id)
        await user.command("Find")
        await user.press(*".py")
        await user.sees("file other.py", "file prices.py")
        await user.press("down", "up", "enter")
        await user.until(lambda: user.selected == other.id)

"""One scenario with every real agent."""

import threading
from pathlib import Path

import pytest

from sessions.events import Notice
from tests.support.project import eventually
from tests.support.scripts import Turn

pytestmark = pytest.mark.counterparts


def test_from_dispatch_to_merge(agent, project):
    steered, asking = threading.Event(), agent.ours("ask_user", question="Which wood?", options=["Oak", "Ash"])
    task = agent.start(
        [
            agent.run("rm two.txt; echo gone; exit 3"),
            agent.ours("goal_update", done=[1]),
            lambda _: steered.wait(120) and agent.write("fence.txt", "pine\n"),
            # The request that a cancel cuts off may or may not have been made, so this goes by what it has been told.
            lambda seen: asking if "The check failed" in seen.text else Turn("Built"),
        ],
        items=("Clear the ground",),
        check="grep oak fence.txt",
    )

    task = project.rest(task, "needs_input")
    assert (task.pending.kind, task.pending.text) == ("approval", "rm two.txt; echo gone; exit 3")
    assert Path(task.worktree, "two.txt").exists()
    project.client.approve(task.id)

    eventually(lambda: len(agent.script.seen) == 3)
    assert project.client.task(task.id).goal.progress == (1, 1)
    project.client.continue_(task.id, "Make it tall")
    steered.set()

    task = project.rest(task, "needs_input")
    assert (task.pending.kind, task.pending.text, task.pending.options) == ("question", "Which wood?", ("Oak", "Ash"))
    assert all(words in agent.script.seen[-1].text for words in (agent.script.prompt, "Make it tall"))

    project.kill_supervisor()
    rest = iter([agent.run("sed -i s/pine/oak/ fence.txt"), agent.finish("A fence of oak"), Turn("Anything else?")])
    agent.go_on(lambda seen: next(rest) if "English oak" in seen.text else Turn("Is anyone there?"))
    project.client.continue_(task.id, "English oak")
    project.client.approve(project.rest(task, "needs_input").id)

    task = project.rest(task)
    assert (task.ready, task.summary) == (True, "A fence of oak")
    assert all(words in agent.script.seen[-1].text for words in (agent.script.prompt, "Make it tall"))
    assert not [
        note.text for note in project.events(task, Notice) if "could not load" in note.text or "acts" in note.text
    ]
    log = dict(steps := agent.steps(task))
    removal = log["rm two.txt; echo gone; exit 3"]
    assert (removal.ok, removal.exit_status, removal.text.split()[0]) == (False, 3, "gone")
    assert "+pine" in log["fence.txt"].diff
    assert log["sed -i s/pine/oak/ fence.txt"].exit_status == 0
    assert len(steps) == 6, "a call is missing from the log, or is there twice"

    (merged,) = project.client.merge(task.id)
    assert (merged.refusal, project.read("fence.txt"), (project.repo / "two.txt").exists()) == (None, "oak\n", False)
    assert "A fence of oak" in project.git("log", "-1", "--format=%B")

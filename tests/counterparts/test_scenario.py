"""One scenario, and each control, with every real agent. `docs/integrations.md` has the table of what they show."""

import threading
from dataclasses import replace
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from sessions.events import Notice, Reply, ToolResult
from tests.support.pictures import picture
from tests.support.project import eventually
from tests.support.scripts import Turn

pytestmark = pytest.mark.counterparts


def steps(project, task):
    """Each call's main argument, with its result."""
    results = {result.call_id: result for result in project.events(task, ToolResult)}
    calls = [call for reply in project.events(task, Reply) for call in reply.calls]
    return {str(next(iter(call.arguments.values()))): results.get(call.id) for call in calls}


def held(until, turn):
    """The model's answer, once an event is set."""
    return lambda _: until.wait(120) and turn


def test_from_dispatch_to_merge(agent, lone):
    steered = threading.Event()
    task = agent.start(
        lambda: [
            agent.run("rm two.txt; echo gone; exit 3"),
            agent.ours("goal_update", done=[1]),
            held(steered, agent.write("fence.txt", "pine\n")),
            Turn("Built"),
            agent.ours("ask_user", question="Which wood?", options=["Oak", "Ash"]),
            agent.write("fence.txt", "oak\n"),
            agent.finish("A fence of oak"),
            Turn("Anything else?"),
        ],
        items=("Clear the ground",),
        check="grep oak fence.txt",
    )

    task = lone.rest(task, "needs_input")
    assert (task.pending.kind, task.pending.text) == ("approval", "rm two.txt; echo gone; exit 3")
    assert Path(task.worktree, "two.txt").exists()
    lone.client.approve(task.id)

    eventually(lambda: len(agent.script.seen) == 3)
    assert lone.client.task(task.id).goal.progress == (1, 1)
    lone.client.continue_(task.id, "Make it tall")
    # The request that a cancel cuts off may or may not have been made, so the model keeps to what it has been told.
    turns = agent.script.turns
    built, asking = turns[3:5]
    turns[3:] = [lambda seen: asking if "The check failed" in seen.text else built]
    steered.set()

    task = lone.rest(task, "needs_input")
    assert (task.pending.kind, task.pending.text, task.pending.options) == ("question", "Which wood?", ("Oak", "Ash"))
    assert all(words in agent.script.seen[-1].text for words in (agent.script.prompt, "Make it tall"))

    lone.kill_supervisor()
    asked = len(agent.script.seen)
    turns[:] = [*[None] * asked, agent.write("gate.txt", "x\n"), agent.run("sed -i s/pine/oak/ fence.txt")]
    turns += [agent.finish("A fence of oak"), Turn("Anything else?")]
    lone.client.continue_(task.id, "English oak")
    lone.client.approve(lone.rest(task, "needs_input").id)

    task = lone.rest(task)
    assert (task.ready, task.summary) == (True, "A fence of oak")
    assert all(words in agent.script.seen[asked].text for words in (agent.script.prompt, "Make it tall", "English oak"))
    assert not [note.text for note in lone.events(task, Notice) if "could not load" in note.text or "acts" in note.text]
    log = steps(lone, task)
    removal = log["rm two.txt; echo gone; exit 3"]
    assert (removal.ok, removal.exit_status, removal.text.split()[0]) == (False, 3, "gone")
    assert "+pine" in log["fence.txt"].diff
    assert log["sed -i s/pine/oak/ fence.txt"].exit_status == 0
    assert len(log) == 7, "a call is missing from the log, or is there twice"

    (merged,) = lone.client.merge(task.id)
    assert (merged.refusal, lone.read("fence.txt"), (lone.repo / "two.txt").exists()) == (None, "oak\n", False)
    assert "A fence of oak" in lone.git("log", "-1", "--format=%B")

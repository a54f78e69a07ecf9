"""Every real agent as a lead and as its parts."""

import threading
from dataclasses import replace
from pathlib import Path

import pytest

from sessions.events import Interrupted, LetterSent
from tests.counterparts.agents import Claude
from tests.support.project import eventually
from tests.support.scripts import Turn

pytestmark = [pytest.mark.counterparts, pytest.mark.timeout(600)]
START_SECONDS = 240  # for a lead and then its part


def delegate(agent, **scripts):
    parts = [{"name": name, "prompt": each.prompt} for name, each in scripts.items()]
    return agent.ours("delegate", tasks=parts)


def keep(agent):
    """The lead writes to its team's folder, which needs no approval."""
    return lambda _: agent.write(f"{agent.project.client.tasks()[0].team_folder}/data", "x\n")


def test_a_team_talks_and_outlives_its_supervisor(agent, project):
    back, wait = threading.Event(), agent.ours("wait_for_tasks")
    answer = "Oak, and mind the roses"

    def work(seen):
        if "posts.txt" in seen.text:
            return back.wait(START_SECONDS) and Turn("Posts set")
        eventually(lambda: project.events(task, LetterSent), START_SECONDS)
        if answer not in seen.text:
            return agent.ours("goal_update", note="Hm")
        thanks = agent.ours("send_message", to="lead", text="Much obliged")
        return agent.write("posts.txt", "oak\n") if "Much obliged" in seen.text else thanks

    part = project.model.script(agent.ours("send_message", to="lead", text="Which wood is it?"), work)

    def lead(seen):
        if "> Posts set" in seen.text:
            return Turn("Mended")
        is_asked = "> Which wood is it?" in seen.text and not project.events(task, LetterSent)
        return agent.ours("send_message", to="posts", text=answer) if is_asked else wait

    task = agent.start([delegate(agent, posts=part), keep(agent), lead], lead=True, plan=True)
    assert project.rest(task, "needs_input").pending.kind == "plan"
    project.client.approve(task.id)
    eventually(lambda: part.seen and "posts.txt" in part.seen[-1].text, START_SECONDS)
    eventually(lambda: "> Much obliged" in agent.script.seen[-1].text, START_SECONDS)
    eventually(lambda: project.client.task(task.id).waits_for_parts)
    assert "wait_for_tasks" not in part.seen[0].text

    project.kill_supervisor()
    project.client.tasks()  # which starts another, and that ends the agents of the last
    asked, worked = len(agent.script.seen), len(part.seen)
    eventually(lambda: len(part.seen) > worked, START_SECONDS)
    assert len(agent.script.seen) == asked
    back.set()

    task = project.rest(task)
    assert (task.diff.files, task.summary, len(task.team.parts)) == (1, "Mended", 1)
    assert len(project.events(task, Interrupted)) == 1 and Path(task.team_folder, "data").read_text() == "x\n"
    assert part.seen[-1].text.count(f"> {answer}") == agent.script.seen[-1].text.count("> Which wood is it?") == 1


def test_a_confined_team_is_stopped_and_continued(agent, project):
    back, outside = threading.Event(), agent.home / "outside"
    touch = agent.ours("shell", command=f"touch posts.txt {outside}")
    part = project.model.script(touch, lambda _: back.wait(START_SECONDS) and Turn("Posts set"))
    turns = [keep(agent), delegate(agent, posts=part), agent.ours("wait_for_tasks"), Turn("Mended")]
    task = agent.start(turns, lead=True, permissions="sandbox")
    eventually(lambda: len(part.seen) == 2 and project.client.task(task.id).waits_for_parts, START_SECONDS)
    project.client.stop(task.id)
    back.set()
    project.client.continue_(task.id)

    task = project.rest(task)
    assert (task.diff.files, outside.exists(), len(agent.script.seen)) == (1, False, 4)
    assert "> Posts set" in agent.script.seen[-1].text and Path(task.team_folder, "data").read_text() == "x\n"


@pytest.mark.parametrize("agent", [Claude], indirect=True, ids=["claude"])
def test_one_limit_on_cost_holds_a_team(agent, project):
    def dear(turn):
        return replace(turn, usage={"output_tokens": 20_000})  # some 45 cents

    parts = {name: project.model.script(dear(agent.run("true"))) for name in ("posts", "rails")}
    turns = [dear(agent.run("true")), dear(delegate(agent, **parts)), agent.ours("wait_for_tasks")]
    task = agent.start(turns, lead=True, max_cost=4, permissions="full")
    eventually(lambda: project.client.task(task.id).pending, 2 * START_SECONDS)
    task = project.rest(task, "needs_input")
    requests = 2 + sum(len(part.seen) for part in parts.values())
    assert (task.pending.kind, task.spent.cost) == ("limit", pytest.approx(0.45 * requests, rel=0.1))
    assert 4 <= task.spent.cost < 5

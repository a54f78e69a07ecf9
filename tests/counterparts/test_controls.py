"""Each control with every real agent. `docs/outside-agents.md` says what these show."""

import base64
import json
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from sessions.events import Notice
from tests.counterparts.agents import Claude, Gemini, Opencode
from tests.support.modes import enter
from tests.support.pictures import picture
from tests.support.project import eventually
from tests.support.scripts import Turn, use

pytestmark = pytest.mark.counterparts


def only(*kinds):
    return pytest.mark.parametrize("agent", kinds, indirect=True, ids=lambda kind: kind.name)


def test_ask_outweighs_its_own_settings_and_a_grant_works(agent, project):
    agent.allow_everything()
    task = agent.start(
        [
            agent.run("touch a"),
            agent.run("touch b"),
            agent.write("c", "x\n"),
            agent.write(agent.settings, "{}\n"),
        ]
    )
    assert project.rest(task, "needs_input").pending.grant == "touch"
    project.client.approve(task.id, always=True)

    pending = project.rest(task, "needs_input").pending
    assert agent.settings in pending.text
    assert "own settings" in pending.reason
    agent.go_on(Turn("As you wish"))
    project.client.deny(task.id, "Leave those be")
    assert project.rest(task).diff.files == 3
    assert "Leave those be" in agent.script.seen[-1].text


def test_full_asks_nothing_and_logs_it_all(agent, project):
    outside = project.folder / "outside"
    turns = [agent.own_shell(f"touch {outside}; exit 4"), agent.write("new.txt", "x\n"), Turn("Done")]
    task = project.rest(agent.start(turns, permissions="full"))
    (_, ran), (_, wrote) = agent.steps(task)
    assert (outside.exists(), ran.exit_status, task.summary) == (True, 4, "Done")
    assert "+x" in wrote.diff


def test_the_sandbox_holds_its_commands_and_its_process(agent, project):
    outside, port = Path(project.env["HOME"], "outside"), project.model.server_port
    task = agent.start(
        [
            agent.ours("shell", command=f"touch in.txt; touch {outside} || : <> /dev/tcp/127.0.0.1/{port}"),
            agent.own_shell("touch own.txt"),
            agent.write("new.txt", "x\n"),
            agent.ours("shell", command=f"mkdir -p $(dirname {agent.settings}); echo {{}} > {agent.settings}"),
            agent.write(str(outside), "x\n"),
            agent.finish(),
            Turn("Done"),
        ],
        permissions="sandbox",
    )
    assert agent.settings in project.rest(task, "needs_input").pending.text
    assert not Path(task.worktree, agent.settings).exists()
    project.client.deny(task.id)
    while (task := project.rest(task, None)).state == "needs_input":
        assert outside.name in task.pending.text
        project.client.approve(task.id)  # and even so, its process cannot write there

    assert (task.state, task.diff.files, outside.exists()) == ("done", 2, False)
    assert "refused" in agent.steps(task)[0][1].text

    agent.go_on(Turn("Once more"))
    project.client.continue_(task.id, "Again")
    assert project.rest(task).summary == "Once more"
    assert not any("could not load" in notice.text for notice in project.events(task, Notice))


def test_without_bubblewrap_its_commands_are_still_confined(agent, project):
    outside = Path(project.env["HOME"], "outside")
    turns = [agent.ours("shell", command=f"touch in.txt {outside}"), agent.own_shell(f"touch {outside}"), Turn("Done")]
    task = project.rest(agent.start(turns, permissions=enter(project, "landlock")))
    assert (task.diff.files, outside.exists(), "not its own process" in task.agent_warnings[0]) == (1, False, True)


def test_nothing_changes_until_its_plan_is_approved(agent, project):
    plan = agent.ours("submit_plan", plan="Posts first", steps=["Set the posts"])
    task = agent.start(
        [
            agent.write("early.txt", "x\n"),
            lambda seen: plan if "Not allowed while planning" in seen.text else Turn("Hm"),
        ],
        permissions="full",
        plan=True,
    )
    assert (project.rest(task, "needs_input").pending.kind, agent.steps(task)[0][1].ok) == ("plan", False)

    agent.go_on(agent.write("posts.txt", "x\n"), agent.ours("goal_update", done=[1]), agent.finish(), Turn("Done"))
    project.client.approve(task.id)
    assert (project.rest(task).goal.progress, Path(task.worktree, "early.txt").exists()) == ((1, 1), False)
    assert Path(task.worktree, "posts.txt").exists()


def test_a_model_an_image_and_a_rewind(agent, project):
    (project.folder / "shot.png").write_bytes(shot := picture())
    turns = [agent.write("a.txt", "x\n"), Turn("First")]
    task = project.rest(agent.start(turns, models=(agent.other_model,), attach=("../shot.png",)))
    assert base64.b64encode(shot).decode() in agent.script.seen[0].text
    early = project.client.checkpoints(task.id)[-1]

    agent.go_on(agent.write("b.txt", "x\n"), Turn("Second"))
    project.client.continue_(task.id, "A wrong turn")
    project.rest(task)
    project.client.rewind(task.id, early.number)
    agent.go_on(Turn("Third"))
    project.client.continue_(task.id, "Try again")

    assert project.rest(task).diff.files == 1
    last = agent.script.seen[-1].text
    assert ("Try again" in last, "A wrong turn" in last) == (True, False)
    assert all(agent.sent_as in seen.body["model"] for seen in agent.script.seen)


def test_the_limit_on_time_cuts_into_its_first_request_and_the_goal_survives(agent, project):
    over = threading.Event()
    task = agent.start([lambda _: over.wait(120) and Turn("Too late")], max_minutes=0.25)
    assert project.rest(task, "needs_input").pending.kind == "limit"
    over.set()

    agent.go_on(Turn("Done"))
    project.client.continue_(task.id, "Use oak")
    while (task := project.rest(task, None)).state == "needs_input":  # on a slow machine, starting takes that long
        project.client.continue_(task.id)
    assert task.summary == "Done"
    assert all(words in agent.script.seen[-1].text for words in (agent.script.prompt, "Use oak"))


def test_a_limit_on_cost_holds_or_is_spoken_of(agent, project):
    turns = [replace(agent.run("true"), usage={"output_tokens": 20_000})]  # some 40 cents each
    if agent.name in ("gemini", "codex"):
        with pytest.raises(AgentViewError, match="--max-cost cannot hold"):
            agent.start(turns, max_cost=1)
        return
    task = agent.start(turns, max_cost=1, max_steps=20, permissions="full")
    if agent.name == "opencode":
        assert "cannot hold within a turn" in task.cost_warning
        return
    for allowed in (1, 2.5):
        task = project.rest(task, "needs_input")
        assert (task.cost_warning, "$1" in task.pending.text) == (None, True)
        assert task.usage.cost == pytest.approx(0.45 * len(agent.script.seen), rel=0.1)
        assert allowed < task.usage.cost < allowed + 0.5
        project.client.continue_(task.id)


@only(Claude)
def test_the_daily_limit_holds_claude_within_a_turn(agent, lone):
    lone.configure("[limits]\ndaily_cost = 1")
    task = agent.start([replace(agent.run("true"), usage={"output_tokens": 20_000})], max_steps=20, permissions="full")
    assert lone.rest(task, "needs_input").pending.daily
    assert len(agent.script.seen) == 3  # at some 45 cents each


@only(Claude)
def test_claude_stays_in_its_worktree_and_leaves_nothing_running(agent, project):
    apart = use("Agent", description="Help", prompt="Look", subagent_type="general-purpose", isolation="worktree")
    turns = [use("EnterWorktree"), apart, agent.own_shell("sleep 600", run_in_background=True), Turn("Done")]
    task = project.rest(agent.start(turns, permissions="full"))
    assert [result.ok for _, result in agent.steps(task)] == [False] * 3
    assert (project.git("worktree", "list").count("\n"), (project.repo / ".claude").exists()) == (1, False)


@only(Claude)
def test_claude_asks_even_in_a_sandbox_of_its_own(agent, project):
    agent.allow_everything(sandbox={"enabled": True, "enableWeakerNestedSandbox": True})  # which needs socat
    task = agent.start([agent.run("rm two.txt"), Turn("Done")])
    assert project.rest(task, "needs_input").pending.text == "rm two.txt"


@only(Gemini)
def test_gemini_has_the_checkouts_trust_and_no_more(agent, project):
    project.commit({"GEMINI.md": "Always use oak"})
    assert project.rest(agent.start([Turn("Done")])).agent_warnings == ()
    assert "Always use oak" in agent.script.seen[0].text

    Path(project.env["HOME"], ".gemini/trustedFolders.json").write_text(json.dumps({str(project.repo): "DO_NOT_TRUST"}))
    assert "does not trust" in project.rest(agent.start([Turn("Done")])).agent_warnings[0]
    assert "Always use oak" not in agent.script.seen[0].text


@only(Opencode)
def test_opencode_has_no_way_round_asking_and_keeps_the_users_denials(agent, project):
    rules = {
        "permission": {"edit": {"*.lock": "deny"}},
        "agent": {"build": {"permission": {"bash": {"rm *": "allow"}}}},
    }
    project.commit({"opencode.json": json.dumps({"$schema": "any", **rules})})
    helper = use("task", description="Help", prompt="Look", subagent_type="general")
    turns = [helper, agent.write("a.lock", "x"), agent.own_shell("> two.txt"), agent.own_shell("rm one.txt")]
    assert project.rest(agent.start([*turns, Turn("Done")])).diff.files == 0


@only(Claude)
def test_claude_owns_up_to_the_cost_of_a_turn_that_a_crash_broke_off(agent, project):
    spend, over = replace(agent.run("true"), usage={"output_tokens": 20_000}), threading.Event()
    task = agent.start([spend, spend, lambda _: over.wait(120) and Turn("Late")], max_cost=1, permissions="full")
    eventually(lambda: len(agent.script.seen) == 3)
    project.kill_supervisor()
    agent.go_on(spend)
    task = project.rest(task, "needs_input")
    over.set()
    assert task.usage.cost == pytest.approx(1.35, abs=0.1)


@only(Gemini)
def test_an_empty_reply_to_gemini_is_no_finish(agent, project):
    turns = [agent.write("a", "x"), lambda seen: Turn("Done" if "without a word" in seen.text else "")]
    assert project.rest(agent.start(turns)).summary == "Done"


def test_a_models_error_fails_the_task_and_a_message_is_no_slash_command(agent, project):
    task = project.rest(agent.start([agent.write("a", "x\n"), Turn(status=400, error="No such thing")]), "failed")
    agent.go_on(Turn("Done"))
    project.client.continue_(task.id)
    project.rest(task)
    project.client.continue_(task.id, "/help and /status are broken")
    project.rest(task)
    assert "/help and /status are broken" in agent.script.seen[-1].text

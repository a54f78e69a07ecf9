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


def test_ask_outweighs_its_own_settings_and_a_grant_works(agent, lone):
    agent.allow_everything()
    task = agent.start(
        [
            agent.run("touch a"),
            agent.run("touch b"),
            agent.write("c", "x\n"),
            agent.write(agent.settings, "{}\n"),
        ]
    )
    assert lone.rest(task, "needs_input").pending.grant == "touch"
    lone.client.approve(task.id, always=True)

    pending = lone.rest(task, "needs_input").pending
    assert agent.settings in pending.text
    assert "own settings" in pending.reason
    agent.go_on(Turn("As you wish"))
    lone.client.deny(task.id, "Leave those be")
    assert lone.rest(task).diff.files == 3
    assert "Leave those be" in agent.script.seen[-1].text


def test_full_asks_nothing_and_logs_it_all(agent, lone):
    outside = lone.folder / "outside"
    turns = [agent.own_shell(f"touch {outside}; exit 4"), agent.write("new.txt", "x\n"), Turn("Done")]
    task = lone.rest(agent.start(turns, permissions="full"))
    (_, ran), (_, wrote) = agent.steps(task)
    assert (outside.exists(), ran.exit_status, task.summary) == (True, 4, "Done")
    assert "+x" in wrote.diff


def test_the_sandbox_holds_its_commands_and_its_process(agent, lone):
    outside, port = Path(lone.env["HOME"], "outside"), lone.model.server_port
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
    assert agent.settings in lone.rest(task, "needs_input").pending.text
    assert not Path(task.worktree, agent.settings).exists()
    lone.client.deny(task.id)
    while (task := lone.rest(task, None)).state == "needs_input":
        assert outside.name in task.pending.text
        lone.client.approve(task.id)  # and even so, its process cannot write there

    assert (task.state, task.diff.files, outside.exists()) == ("done", 2, False)
    assert "refused" in agent.steps(task)[0][1].text

    agent.go_on(Turn("Once more"))
    lone.client.continue_(task.id, "Again")
    assert lone.rest(task).summary == "Once more"
    assert not any("could not load" in notice.text for notice in lone.events(task, Notice))


@pytest.mark.parametrize("permissions", ["ask", "sandbox"])
def test_it_writes_its_teams_folder_unasked(agent, lone, permissions):
    def keep(seen):
        return agent.write(f"{lone.client.tasks()[0].team_folder}/data", "x\n")

    task = lone.rest(agent.start([keep, Turn("Done")], lead=True, permissions=permissions))
    assert Path(task.team_folder, "data").read_text() == "x\n"


def test_without_bubblewrap_its_commands_are_still_confined(agent, lone):
    outside = Path(lone.env["HOME"], "outside")
    turns = [agent.ours("shell", command=f"touch in.txt {outside}"), agent.own_shell(f"touch {outside}"), Turn("Done")]
    task = lone.rest(agent.start(turns, permissions=enter(lone, "landlock")))
    assert (task.diff.files, outside.exists(), "not its own process" in task.agent_warnings[0]) == (1, False, True)


def test_nothing_changes_until_its_plan_is_approved(agent, lone):
    plan = agent.ours("submit_plan", plan="Posts first", steps=["Set the posts"])
    task = agent.start(
        [
            agent.write("early.txt", "x\n"),
            lambda seen: plan if "Not allowed while planning" in seen.text else Turn("Hm"),
        ],
        permissions="full",
        plan=True,
    )
    assert (lone.rest(task, "needs_input").pending.kind, agent.steps(task)[0][1].ok) == ("plan", False)

    agent.go_on(agent.write("posts.txt", "x\n"), agent.ours("goal_update", done=[1]), agent.finish(), Turn("Done"))
    lone.client.approve(task.id)
    assert (lone.rest(task).goal.progress, Path(task.worktree, "early.txt").exists()) == ((1, 1), False)
    assert Path(task.worktree, "posts.txt").exists()


def test_a_model_an_image_and_a_rewind(agent, lone):
    (lone.folder / "shot.png").write_bytes(shot := picture())
    turns = [agent.write("a.txt", "x\n"), Turn("First")]
    task = lone.rest(agent.start(turns, models=(agent.other_model,), attach=("../shot.png",)))
    assert base64.b64encode(shot).decode() in agent.script.seen[0].text
    early = lone.client.checkpoints(task.id)[-1]

    agent.go_on(agent.write("b.txt", "x\n"), Turn("Second"))
    lone.client.continue_(task.id, "A wrong turn")
    lone.rest(task)
    lone.client.rewind(task.id, early.number)
    agent.go_on(Turn("Third"))
    lone.client.continue_(task.id, "Try again")

    assert lone.rest(task).diff.files == 1
    last = agent.script.seen[-1].text
    assert ("Try again" in last, "A wrong turn" in last) == (True, False)
    assert all(agent.sent_as in seen.body["model"] for seen in agent.script.seen)


def test_the_limit_on_time_cuts_into_its_first_request_and_the_goal_survives(agent, lone):
    over = threading.Event()
    task = agent.start([lambda _: over.wait(120) and Turn("Too late")], max_minutes=0.25)
    assert lone.rest(task, "needs_input").pending.kind == "limit"
    over.set()

    agent.go_on(Turn("Done"))
    lone.client.continue_(task.id, "Use oak")
    while (task := lone.rest(task, None)).state == "needs_input":  # on a slow machine, starting takes that long
        lone.client.continue_(task.id)
    assert task.summary == "Done"
    assert all(words in agent.script.seen[-1].text for words in (agent.script.prompt, "Use oak"))


def test_a_limit_on_cost_holds_or_is_spoken_of(agent, lone):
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
        task = lone.rest(task, "needs_input")
        assert (task.cost_warning, "$1" in task.pending.text) == (None, True)
        assert task.usage.cost == pytest.approx(0.45 * len(agent.script.seen), rel=0.1)
        assert allowed < task.usage.cost < allowed + 0.5
        lone.client.continue_(task.id)


@only(Claude)
def test_the_daily_limit_holds_claude_within_a_turn(agent, lone):
    lone.configure("[limits]\ndaily_cost = 1")
    task = agent.start([replace(agent.run("true"), usage={"output_tokens": 20_000})], max_steps=20, permissions="full")
    assert lone.rest(task, "needs_input").pending.daily
    assert len(agent.script.seen) == 3  # at some 45 cents each


@only(Claude)
def test_claude_stays_in_its_worktree_and_leaves_nothing_running(agent, lone):
    apart = use("Agent", description="Help", prompt="Look", subagent_type="general-purpose", isolation="worktree")
    turns = [use("EnterWorktree"), apart, agent.own_shell("sleep 600", run_in_background=True), Turn("Done")]
    task = lone.rest(agent.start(turns, permissions="full"))
    assert [result.ok for _, result in agent.steps(task)] == [False] * 3
    assert (lone.git("worktree", "list").count("\n"), (lone.repo / ".claude").exists()) == (1, False)


@only(Claude)
def test_claude_asks_even_in_a_sandbox_of_its_own(agent, lone):
    agent.allow_everything(sandbox={"enabled": True, "enableWeakerNestedSandbox": True})  # which needs socat
    task = agent.start([agent.run("rm two.txt"), Turn("Done")])
    assert lone.rest(task, "needs_input").pending.text == "rm two.txt"


@only(Gemini)
def test_gemini_has_the_checkouts_trust_and_no_more(agent, lone):
    lone.commit({"GEMINI.md": "Always use oak"})
    assert lone.rest(agent.start([Turn("Done")])).agent_warnings == ()
    assert "Always use oak" in agent.script.seen[0].text

    Path(lone.env["HOME"], ".gemini/trustedFolders.json").write_text(json.dumps({str(lone.repo): "DO_NOT_TRUST"}))
    assert "does not trust" in lone.rest(agent.start([Turn("Done")])).agent_warnings[0]
    assert "Always use oak" not in agent.script.seen[0].text


@only(Opencode)
def test_opencode_has_no_way_round_asking_and_keeps_the_users_denials(agent, lone):
    rules = {
        "permission": {"edit": {"*.lock": "deny"}},
        "agent": {"build": {"permission": {"bash": {"rm *": "allow"}}}},
    }
    lone.commit({"opencode.json": json.dumps({"$schema": "any", **rules})})
    helper = use("task", description="Help", prompt="Look", subagent_type="general")
    turns = [helper, agent.write("a.lock", "x"), agent.own_shell("> two.txt"), agent.own_shell("rm one.txt")]
    assert lone.rest(agent.start([*turns, Turn("Done")])).diff.files == 0


@only(Claude)
def test_claude_owns_up_to_the_cost_of_a_turn_that_a_crash_broke_off(agent, lone):
    spend, over = replace(agent.run("true"), usage={"output_tokens": 20_000}), threading.Event()
    task = agent.start([spend, spend, lambda _: over.wait(120) and Turn("Late")], max_cost=1, permissions="full")
    eventually(lambda: len(agent.script.seen) == 3)
    lone.kill_supervisor()
    agent.go_on(spend)
    task = lone.rest(task, "needs_input")
    over.set()
    assert task.usage.cost == pytest.approx(1.35, abs=0.1)


@only(Gemini)
def test_an_empty_reply_to_gemini_is_no_finish(agent, lone):
    turns = [agent.write("a", "x"), lambda seen: Turn("Done" if "without a word" in seen.text else "")]
    assert lone.rest(agent.start(turns)).summary == "Done"


def test_a_models_error_fails_the_task_and_a_message_is_no_slash_command(agent, lone):
    task = lone.rest(agent.start([agent.write("a", "x\n"), Turn(status=400, error="No such thing")]), "failed")
    agent.go_on(Turn("Done"))
    lone.client.continue_(task.id)
    lone.rest(task)
    lone.client.continue_(task.id, "/help and /status are broken")
    lone.rest(task)
    assert "/help and /status are broken" in agent.script.seen[-1].text

"""The task's own tools, as an outside agent reaches them over MCP."""

from pathlib import Path

import pytest

from sessions.events import Reply
from tests.outside.steps import FINISH, PLAN
from tests.support.project import eventually

ASK = ("tool", "ask_user", {"question": "Which wood?", "options": ["Oak"]})


def test_they_have_the_built_in_agents_gates(stage):
    tick = ("tool", "goal_update", {"done": [1]})
    turn = [FINISH, tick, ("edit", "paint", "red"), tick, FINISH, ("edit", "gate", "x"), FINISH, ("say", "More?")]
    task = stage.rest(stage.play(turn, checklist="- [ ] Paint (check: `test -f paint`)", check="test -f gate"))

    assert stage.noted("tools")[0] == ["goal_update", "ask_user", "task_finish", "shared_notes"]
    worked, texts = zip(*stage.noted("results"), strict=True)
    assert worked == (False, False, True, False, True)
    assert ("still open" in texts[0], "its check failed" in texts[1], "The check failed" in texts[3]) == (True,) * 3
    assert (task.ready, task.summary, task.goal.item(1).checked) == (True, "Mended", True)


def test_a_finish_does_not_cover_what_it_breaks_afterwards(stage):
    task = stage.play([FINISH, ("edit", "one.txt", "broken")], [("edit", "one.txt", "one")], check="grep one one.txt")
    assert stage.rest(task).verified
    assert "The check failed" in stage.noted("prompts")[1]


@pytest.mark.parametrize(
    ("name", "arguments", "fault"),
    [
        ("shell", {"command": "touch a"}, "no tool named shell"),
        ("goal_update", {"task": "other"}, "no argument `task`"),
    ],
)
def test_it_reaches_no_other_tool_or_task(stage, name, arguments, fault):
    assert stage.rest(stage.play([("tool", name, arguments)])).diff.files == 0
    assert fault in stage.noted("results")[0][1]


@pytest.mark.parametrize(
    "call",
    [
        {"title": "mcp__agentview__goal_update"},
        {"title": "agentview_goal_update", "kind": "other"},
        {"title": "Update", "_meta": {"gemini-cli": {"mcp": {"server_name": "agentview", "tool_name": "goal_update"}}}},
    ],
)
def test_they_need_no_approval_and_are_logged_once(stage, call):
    task = stage.rest(stage.play([("request", {"toolCallId": "1", **call}), ("tool", "goal_update", {"note": "Hm"})]))
    assert [call.name for reply in stage.events(task, Reply) for call in reply.calls] == ["goal_update"]


def test_a_command_cannot_pass_for_one_of_them(stage):
    call = {"toolCallId": "1", "title": "agentview_goal_update", "kind": "execute", "rawInput": {"command": "rm a"}}
    assert stage.rest(stage.play([("request", call)]), "needs_input").pending.text == "rm a"


def test_the_answer_to_a_question_is_its_result(stage):
    task = stage.rest(stage.play([ASK]), "needs_input")
    assert (task.pending.kind, task.pending.options) == ("question", ("Oak",))
    stage.client.continue_(task.id, "Ash")
    stage.rest(task)
    assert (stage.noted("results"), len(stage.noted("prompts"))) == ([[True, "Ash"]], 1)


def test_an_agent_that_gives_up_waiting_is_stopped_and_told_later(stage):
    task = stage.rest(stage.play([(*ASK, 1), ("edit", "guess", "pine")], []), "needs_input")
    eventually(lambda: stage.noted("results"))
    stage.client.continue_(task.id, "Ash")
    assert stage.rest(task).diff.files == 0
    assert "has ended:\nAsh" in stage.noted("prompts")[1]


def test_while_it_plans_it_may_only_look(stage):
    stage.set_up_agent(name="claude")
    claim = [("write_through_client", "a", "x"), ("say", "Item 1: done")]
    turns = [("run", "cat one.txt"), ("run", "touch a")], [("edit", "a", "x")], claim, [PLAN]
    task = stage.rest(stage.play(*turns, plan=True, permissions="full", items=("Paint",)), "needs_input")
    assert (task.pending.kind, task.goal.progress, Path(task.worktree, "a").exists()) == ("plan", (0, 1), False)
    assert stage.noted("answers") == ["allow_once", "reject_once", "reject_once"]
    assert "Call submit_plan" in stage.noted("prompts")[3]


def test_our_file_tools_ask_before_its_settings_too(stage):
    stage.set_up_agent(name="codex")
    task = stage.play([("tool", "write_file", {"path": ".codex/config.toml", "content": "x"})])
    stage.client.deny(stage.rest(task, "needs_input").id)
    assert stage.rest(task).diff.files == 0


def test_a_message_cuts_into_what_it_does_after_a_finish(stage):
    gate = stage.folder / "gate"
    ended = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "agentview_goal_update", "status": "completed"}
    turn = [FINISH, ("wait_for", str(gate)), ("update", ended), ("wait_for_cancel",)]
    task = stage.play(turn, [("say", "Stopped")])
    eventually(lambda: stage.noted("results"))
    stage.client.continue_(task.id, "Stop that")
    gate.touch()
    assert stage.rest(task).summary == "Stopped"

"""What outlives a killed supervisor. Each case runs up to its `yield`, and then one kill serves them all."""

import contextlib
import json
from pathlib import Path

import pytest

from sessions.events import Reply, ToolResult, UserMessage
from tests.outside.conftest import AGENT, Stage
from tests.outside.steps import (
    FINISH,
    PLAN,
    WAIT,
    assert_the_wait_goes_on,
    delegate,
    gate_of,
    parts_of,
    send,
    start_lead,
    start_long_command,
    start_wait,
)
from tests.support.model_server import ModelServer
from tests.support.project import eventually, is_running

pytestmark = pytest.mark.supervisors

CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def its_session_is_loaded_and_the_replay_is_not_logged(stage):
    task, command = start_long_command(stage)
    yield
    stage.rest(task)
    assert not is_running(command)
    assert stage.noted("sessions") == ["new", "loaded"]
    assert [reply.text for reply in stage.events(task, Reply)] == ["Starting", "Resumed"]
    assert "unknown" in stage.events(task, ToolResult)[0].text
    assert "cut short" in stage.noted("prompts")[1]


@case
def an_approval_counts_once(stage):
    task = stage.rest(stage.play([("run", "echo >> a")], [("run", "echo >> a")] * 2), "needs_input")
    yield
    stage.client.approve(task.id, pending=task.pending.id)
    assert stage.rest(task, "needs_input").pending.id != task.pending.id
    assert Path(task.worktree, "a").read_text() == "\n"
    assert "The user allowed this" in stage.noted("prompts")[1]


@case
def an_approved_command_of_ours_runs_once(stage):
    stage.agent = "codex"
    task = stage.rest(stage.play([("tool", "shell", {"command": "echo >> a"})], []), "needs_input")
    yield
    stage.client.approve(task.id)
    assert stage.rest(task).diff.added == 1


@case
def an_approved_plan_becomes_the_checklist(stage):
    stage.agent = "claude"
    task = stage.rest(stage.play([PLAN], [("say", "Item 1: done")], plan=True), "needs_input")
    yield
    stage.client.approve(task.id)
    task = stage.rest(task)
    assert (task.plan, task.planning, task.goal.item(1).text) == ("Posts first", False, "Set the posts")


@case
def a_question_before_any_work_gets_its_answer(stage):
    task = stage.rest(stage.play([("say", "Which wood?")], [("say", "Item 1: done")]), "needs_input")
    yield
    stage.client.continue_(task.id, "Oak")
    stage.rest(task)
    assert "Oak" in stage.noted("prompts")[1]


@case
def an_approved_split_starts_its_part(stage):
    stage.agent = "codex"
    work = [("edit", "gate", "x"), WAIT, FINISH]
    task = stage.rest(start_lead(stage, [delegate("posts"), *work], work, plan=True), "needs_input")
    yield
    assert parts_of(stage, task) == []
    gate_of(stage).touch()
    stage.client.approve(task.id)
    assert (stage.rest(task).diff.files, len(parts_of(stage, task))) == (2, 1)


@case
def a_wait_goes_on_without_its_agent(stage):
    task = start_wait(stage, WAIT)
    yield
    assert_the_wait_goes_on(stage, task)


@case
def so_does_that_of_a_lead_that_ended_its_turn(stage):
    task = start_wait(stage)
    yield
    assert_the_wait_goes_on(stage, task)


def message_in_a_cut_turn(stage, sessions, times_shown_again):
    ask = send("lead", "Which wood?")
    turns = [delegate("posts"), WAIT], [("hang",)], []
    parts = {"posts": [[ask, ("hang",)], [ask, ("edit", "posts", "x")]]}
    task = start_lead(stage, *turns, parts=parts, sessions=sessions)
    eventually(lambda: stage.noted("prompts")[1:])
    yield
    stage.rest(task)
    assert [event.letter.text for event in stage.events(task, UserMessage) if event.letter] == ["Which wood?"]
    assert "".join(stage.noted("prompts")[2:]).count("> Which wood?") == times_shown_again


@case
def a_message_is_sent_once_and_shown_again(stage):
    yield from message_in_a_cut_turn(stage, "kept", 1)


@case
def a_message_that_has_stuck_is_not_shown_again(stage):
    yield from message_in_a_cut_turn(stage, "replayed", 0)


@case
def a_lead_that_was_delegating_starts_each_part_once(stage):
    """The lead's files are committed first, and a filter holds that up."""
    reached, gate = stage.folder / "reached", gate_of(stage)
    stage.commit({".gitattributes": "slow filter=slow\n"})
    stage.git("config", "filter.slow.clean", f"touch {reached}; until [ -e {gate} ]; do sleep 0.05; done; cat")
    turns = [("write_through_client", "slow", "x"), delegate("posts")], [delegate("posts"), WAIT, FINISH]
    task = start_lead(stage, *turns)
    eventually(reached.exists)
    assert not parts_of(stage, task)
    yield
    gate.touch()
    assert (stage.rest(task).diff.files, len(parts_of(stage, task))) == (2, 1)
    assert "Started posts" in stage.noted("prompts")[1]


@pytest.fixture(scope="module")
def cut_short(request, tmp_path_factory, module_home):
    """The rest of each case that was selected."""
    cases = [item.callspec.params["each"] for item in request.session.items if item.module is request.module]
    agents = "".join(f"[agents.{name}]\ncommand = {json.dumps(AGENT)}\n" for name in ("scripted", "claude", "codex"))
    with contextlib.closing(ModelServer()) as model:
        stages = [Stage(tmp_path_factory.mktemp("case"), module_home, model) for _ in cases]
        stages[0].configure(f"max_running = 32\n{agents}")
        begun = {each: each(stage) for each, stage in zip(cases, stages, strict=True)}
        for each in begun.values():
            next(each)
        stages[0].kill_supervisor()
        yield begun
        for stage in stages:
            gate_of(stage).touch()


@pytest.mark.parametrize("each", CASES)
def test_after_a_kill(cut_short, each):
    assert list(cut_short[each]) == []

import sys

import pytest

from sessions.events import Reply, ToolResult
from tests.outside.conftest import AGENT
from tests.outside.steps import start_long_command
from tests.support.project import eventually, is_running


def test_stop_cancels_it_and_ends_its_processes(stage):
    task, command = start_long_command(stage)
    assert stage.client.stop(task.id).state == "stopped"
    assert not is_running(command)
    assert not is_running(stage.noted("starts")[0]["pid"])
    assert [result.ok for result in stage.events(task, ToolResult)] == [False]


def test_another_round_sends_only_the_new_message(stage):
    task = stage.rest(stage.play([("say", "Done")]))
    stage.client.continue_(task.id, "Now the gate")
    stage.rest(task)
    assert stage.noted("prompts")[1:] == ["Now the gate"]


@pytest.mark.parametrize("sessions", ["unsupported", "lost"])
def test_without_its_session_it_starts_from_the_goal(stage, sessions):
    task = stage.rest(stage.play([("edit", "post.txt", "x")], sessions=sessions))
    stage.client.continue_(task.id, "Now the gate")
    stage.rest(task)
    assert stage.noted("sessions") == ["new", "new"]
    assert all(part in stage.noted("prompts")[1] for part in ("Mend the fence", "post.txt", "Now the gate"))


def test_a_rewind_and_a_fork_each_start_a_new_session(stage):
    task = stage.rest(stage.play([("edit", "a", "x")], [("edit", "b", "x")], []))
    early = stage.client.checkpoints(task.id)[-1]
    stage.client.continue_(task.id, "A wrong turn")
    stage.rest(task)

    fork = stage.client.fork(task.id, early.number)
    stage.client.rewind(task.id, early.number)
    for each in (task, fork):
        stage.client.continue_(each.id, "Try again")
        stage.rest(each)
    assert stage.noted("sessions") == ["new", "loaded", "new", "new"]
    assert not any("A wrong turn" in prompt for prompt in stage.noted("prompts")[2:])


def test_a_crash_fails_the_task_with_its_last_words(stage):
    task = stage.rest(stage.play([("say", "So far"), ("crash", "out of nails")], []), "failed")
    assert "status 3" in task.error
    assert "out of nails" in task.error
    assert stage.events(task, Reply)[0].text == "So far"

    stage.client.continue_(task.id)
    stage.rest(task)


def test_a_crash_is_seen_though_another_process_holds_its_output(stage):
    stage.set_up_agent(command=["sh", "-c", 'sleep 600 & exec "$@"', "sh", *AGENT])
    assert "status 3" in stage.rest(stage.play([["crash", "Out of memory"]]), "failed").error


def test_a_silent_agent_is_ended_and_the_task_stalls(stage):
    stage.set_up_agent("silence_minutes = 0.05")
    task = stage.rest(stage.play([("hang",)], []), "needs_input")
    assert task.pending.kind == "stalled"
    eventually(lambda: not is_running(stage.noted("starts")[0]["pid"]))  # it may still be freeing its memory

    stage.client.continue_(task.id)
    stage.rest(task)


def test_a_missing_log_in_is_named_and_loses_nothing(stage):
    (stage.folder / "logged-out").touch()
    task = stage.rest(stage.play([]), "failed")
    assert "needs a log-in" in task.error

    (stage.folder / "logged-out").unlink()
    stage.client.continue_(task.id)
    stage.rest(task)
    assert "Mend the fence" in stage.noted("prompts")[0]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["./no-such-agent"], "Cannot start `./no-such-agent`"),
        ([sys.executable, "-c", "import time; print('Welcome!', flush=True); time.sleep(600)"], "no answer"),
    ],
)
def test_a_command_that_is_no_agent_fails_the_task(stage, command, cause):
    stage.set_up_agent("silence_minutes = 0.01", command)
    assert cause in stage.rest(stage.play([]), "failed").error

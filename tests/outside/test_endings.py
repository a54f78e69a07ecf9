"""Turns that end, and yet are no finish."""

import pytest

from sessions.agent.outside import ending
from sessions.events import Notice
from tests.support.project import eventually

DONE = [("say", "Item 1: done")]


@pytest.mark.parametrize("words", ["Which wood?", "**Which wood?** I can use either.", "どの木ですか？"])
def test_the_ways_to_end_on_a_question(words):
    assert ending._ASKS.search(words)


def test_a_question_with_an_item_open_goes_to_the_user(stage):
    words = "Which wood?\n\n1. Oak\n2. Ash"
    task = stage.rest(stage.play([("edit", "a", "x"), ("say", words)], DONE, items=("Build",)), "needs_input")
    assert (task.pending.kind, task.pending.text, len(stage.noted("prompts"))) == ("question", words, 1)
    stage.client.continue_(task.id, "Oak")
    stage.rest(task)
    assert "Oak" in stage.noted("prompts")[1]


def test_an_offer_of_more_after_finished_work_is_a_summary(stage):
    assert stage.rest(stage.play([("edit", "a", "x"), ("say", "Mended. Paint it too?")])).diff.files == 1


def test_a_stall_has_its_last_words(stage):
    task = stage.rest(stage.play([("say", "Why? No nails.\n\nI give up.")], items=("Build",)), "needs_input")
    assert (task.pending.kind, "No nails" in task.pending.text) == ("stalled", True)


@pytest.mark.parametrize(("status", "more"), [("in_progress", {}), ("completed", {"run_in_background": True})])
def test_a_command_left_running_sends_it_back(stage, status, more):
    call = {"toolCallId": "1", "title": "Build", "kind": "execute", "rawInput": {"command": "make", **more}}
    building = [("update", {"sessionUpdate": "tool_call", "status": status, **call}), ("say", "The build is running")]
    assert stage.rest(stage.play(building, [("say", "It built")], permissions="full")).summary == "It built"


def test_a_warning_is_a_notice_and_no_summary(stage):
    warning = ("update", {"sessionUpdate": "notice", "severity": "warning", "title": "Credit is low"})
    task = stage.rest(stage.play([("say", "Mended"), warning], permissions="full"))
    assert (task.summary, stage.events(task, Notice)[0].text) == ("Mended", "scripted: Credit is low")


@pytest.mark.parametrize(("name", "times"), [("scripted", 1), ("claude", 0)])
def test_a_cancelled_turn_counts_as_unheard_unless_the_agent_is_known_to_keep_it(stage, name, times):
    stage.set_up_agent(name=name)
    task = stage.rest(stage.play([("run", "touch a")], [("run", "touch b")], []), "needs_input")
    stage.client.deny(task.id, "Not a")
    stage.client.deny(stage.rest(task, "needs_input").id, "Nor b")
    stage.rest(task)
    last = stage.noted("prompts")[2]
    assert (last.count("Mend the fence"), "Not a" in last, "Nor b" in last) == (times, bool(times), True)


def test_a_new_session_is_told_all_that_the_user_has_said(stage):
    task = stage.rest(stage.play([], [("say", "Which nails?")], [], sessions="lost"))
    stage.client.continue_(task.id, "Use oak")
    stage.client.continue_(stage.rest(task, "needs_input").id, "Brass ones")
    stage.client.continue_(stage.rest(task).id, "Now the gate")
    eventually(lambda: len(stage.noted("prompts")) == 4)
    assert all(
        said in stage.noted("prompts")[3] for said in ("Mend the fence", "Use oak", "Brass ones", "Now the gate")
    )

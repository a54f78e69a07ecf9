import json
from pathlib import Path

import jsonpatch

from sessions.events import UserMessage
from tests.support.asking_team import asking_team
from tests.support.front_end import FrontEnd, user
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import Turn, ask, finish, shell, use


def of(events, kind):
    return [event for event in events if event["type"] == kind]


def joined(events, kind):
    return "".join(event["delta"] for event in of(events, kind))


def final_state(events):
    state = of(events, "STATE_SNAPSHOT")[0]["snapshot"]
    for event in of(events, "STATE_DELTA"):
        state = jsonpatch.apply_patch(state, event["delta"])
    return state


def interrupt(events):
    (only,) = events[-1]["outcome"]["interrupts"]
    return only


def answer(asked, **payload):
    return [{"interruptId": asked["id"], "status": "resolved", "payload": payload}]


def cancel(asked):
    return [{"interruptId": asked["id"], "status": "cancelled"}]


def test_a_run_streams_text_reasoning_calls_and_state(front, project, model):
    first = Turn("On it now", reasoning="Let me see", calls=use("goal_update", add=["Paint"]).calls, pause=0.05)
    script = model.script(first, use("goal_update", done=[1]), finish("Painted"))
    events = front.run(user(script.prompt))

    assert joined(events, "TEXT_MESSAGE_CONTENT") == "On it now"
    assert joined(events, "REASONING_MESSAGE_CONTENT") == "Let me see"
    assert json.loads(of(events, "TOOL_CALL_ARGS")[0]["delta"]) == {"add": ["Paint"]}
    calls, results = (of(events, f"TOOL_CALL_{part}") for part in ("START", "RESULT"))
    assert [call["toolCallId"] for call in calls] == [result["toolCallId"] for result in results]
    (task,) = project.client.tasks()
    state = final_state(events)
    assert (state["id"], state["state"], state["goal"]["items"][0]["status"]) == (task.id, "done", "done")
    assert events[-1]["result"]["summary"] == "Painted"


def test_a_review_is_in_the_result_and_not_in_the_conversation(front, project, model):
    reviewer(project, Turn("Let me look", calls=submit(finding()).calls))
    events = front.run(
        user(model.script(shell("touch a"), finish()).prompt),
        forwardedProps={"options": {"review": True, "permissions": "full"}},
    )
    assert events[-1]["result"]["review"] == [finding()]
    assert "Let me look" not in json.dumps(events) and "submit_review" not in json.dumps(events)


def test_a_parts_question_is_answered_on_its_leads_thread(front, project):
    prompt = user(asking_team(project).prompt)
    events = front.run(prompt, forwardedProps={"options": {"lead": True, "permissions": "full"}})
    asked = interrupt(events)
    assert (asked["message"], asked["metadata"]["part"]) == ("Which side?", "side")
    assert [event["value"]["sender"] for event in of(events, "CUSTOM") if event["name"] == "letter"] == ["base"]
    for _ in range(2):  # the second time, it is already decided
        events = front.run(prompt, resume=answer(asked, answer="Left"))
        assert events[-1]["outcome"]["type"] == "success"
    assert [part["stage"] for part in final_state(events)["team"]["parts"]] == ["landed"] * 3


def test_only_a_plain_yes_approves(front, project, model):
    prompt = user(model.script(shell("touch a"), shell("touch b"), finish()).prompt)
    asked = interrupt(front.run(prompt, forwardedProps={"options": {"permissions": "ask"}}))
    assert (asked["reason"], asked["message"]) == ("approval", "touch a")

    assert interrupt(front.run(prompt, resume=[])) == asked
    for resume in (answer(asked), answer(asked, approved="yes"), answer({"id": "other"}, approved=True)):
        assert front.run(prompt, resume=resume)[-1]["type"] == "RUN_ERROR"
    second = interrupt(front.run(prompt, resume=cancel(asked)))
    assert interrupt(front.run(prompt, resume=answer(asked, approved=True))) == second

    events = front.run(prompt, resume=answer(second, approved=True))
    worktree = Path(project.client.task(events[-1]["result"]["task"]).worktree)
    assert [(worktree / name).exists() for name in "ab"] == [False, True]


def test_an_approved_plan_becomes_state(front, model):
    script = model.script(use("submit_plan", plan="Paint it red", steps=["Paint"]), ask())
    asked = interrupt(front.run(user(script.prompt), forwardedProps={"options": {"plan": True}}))
    assert (asked["reason"], asked["metadata"]["options"]) == ("plan", ["Paint"])

    events = front.run(resume=answer(asked, approved=True))
    assert final_state(events)["plan"] == "Paint it red"
    assert front.run(resume=cancel(interrupt(events)))[-1]["outcome"] == {"type": "cancelled"}


def test_a_thread_outlives_the_server_and_hears_each_message_once(project, model):
    prompt, more = user(model.script(finish()).prompt), user("And the gate")
    with FrontEnd(project) as front:
        front.run(prompt)
    with FrontEnd(project) as front:
        front.run(prompt, more)
        (snapshot,) = of(front.run(prompt, more), "MESSAGES_SNAPSHOT")

    (task,) = project.client.tasks()
    said = [message.text for message in project.events(task, UserMessage) if message.source == "user"]
    assert said == [prompt["content"], "And the gate"]
    assert [message for message in snapshot["messages"] if message["role"] == "user"] == [prompt, more]


def test_a_tasks_whole_id_is_a_thread(front, project, model):
    script = model.script(ask("Which wood?"), finish())
    task = project.rest(project.start(script), "needs_input")
    assert front.run(thread=task.id[:-1])[-1]["type"] == "RUN_ERROR"

    events = front.run(thread=task.id)
    assert interrupt(events)["message"] == "Which wood?"
    front.run(of(events, "MESSAGES_SNAPSHOT")[0]["messages"][0], user("Oak"), thread=task.id)
    assert "Oak" in script.seen[-1].results[0]
    assert script.prompt not in script.seen[-1].results[0]


def test_refusals_and_failures_end_the_run_with_their_cause(front, model):
    picture = {"type": "image", "source": {"type": "data", "value": "", "mimeType": "image/png"}}
    assert "text only" in front.run(user([picture]))[-1]["message"]
    assert "no option 'chek'" in front.run(user("Go"), forwardedProps={"options": {"chek": "x"}})[-1]["message"]
    assert "Expected `bool`" in front.run(user("Go"), forwardedProps={"options": {"plan": 1}})[-1]["message"]
    assert front.run(user(model.script(Turn(status=400, error="No good")).prompt))[-1]["code"] == "failed"


def test_a_run_outlasts_the_supervisor_and_withdraws_the_lost_text(lone, model):
    script = model.script(Turn("lost " * 600, pause=0.1), Turn("Kept", calls=finish().calls))
    with FrontEnd(lone) as front, front.stream(user(script.prompt)) as stream:
        next(event for event in stream if event["type"] == "TEXT_MESSAGE_CONTENT")
        lone.kill_supervisor()
        events = list(stream)

    (snapshot,) = of(events, "MESSAGES_SNAPSHOT")
    assert [message["role"] for message in snapshot["messages"]] == ["user"]
    assert joined(events[events.index(snapshot) :], "TEXT_MESSAGE_CONTENT") == "Kept"
    assert events[-1]["outcome"] == {"type": "success"}

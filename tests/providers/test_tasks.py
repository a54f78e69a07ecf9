"""Whole tasks through each API."""

import pytest

from tests.support.project import KEY, eventually
from tests.support.scripts import Turn, finish, spoilt, together, write

APIS = ["chat", "responses", "messages"]


@pytest.fixture
def every_api(project):
    prices = "prices = { input = 1, output = 5 }"
    project.configure("".join(f'[models.{api}]\nid = "scripted"\napi = "{api}"\n{prices}\n' for api in APIS))
    return project


def test_the_model_changes_between_rounds_with_the_conversation_intact(every_api):
    def round_(api):
        calls = together(write(f"{api}-1"), write(f"{api}-2")).calls
        return Turn(f"Said in {api}.", calls, reasoning=f"Thought in {api}."), finish()

    script = every_api.model.script(*(turn for api in APIS for turn in round_(api)))
    task = every_api.rest(every_api.start(script, models=("chat",)))
    for api in APIS[1:]:
        task = every_api.rest(every_api.client.continue_(task.id, "And more", model=api))

    assert [seen.api for seen in script.seen] == [api for api in APIS for _ in range(2)]
    last = script.seen[-1].text
    assert all(f"Said in {api}." in last for api in APIS)
    assert [f"Thought in {api}." in last for api in APIS] == [False, False, True]
    assert (task.model, task.diff.files) == ("messages", 6)
    assert task.usage.cost == pytest.approx((task.usage.input_tokens + 5 * task.usage.output_tokens) / 1e6)


@pytest.mark.parametrize("api", APIS)
def test_a_task_outlasts_bad_replies(every_api, api):
    bad = write("never.txt")
    turns = spoilt(bad, "drop"), Turn(calls=bad.calls, cut_off=True), Turn(calls=(("write_file", "[1"),))
    assert every_api.done(*turns, write("good.txt"), finish(), models=(api,)).diff.files == 1


def test_a_wait_shows_on_the_task_and_can_be_stopped(lone):
    task = lone.start(lone.model.script(Turn(status=429, error="Wait", headers={"Retry-After": 600})))
    eventually(lambda: lone.client.task(task.id).retry_at)
    assert "Rate limited" in lone.client.task(task.id).activity
    lone.client.stop(task.id)
    assert lone.rest(task, "stopped").retry_at is None


def test_a_spent_quota_pauses_the_task(project):
    script = project.model.script(Turn(status=402, error="Insufficient Balance"), finish())
    task = project.rest(project.start(script), "needs_input")
    assert task.pending.kind == "limit" and "Add credit" in task.pending.text
    project.rest(project.client.continue_(task.id))


def test_a_refused_key_is_kept_nowhere_and_can_be_replaced(lone):
    script = lone.model.script(write("kept.txt"), Turn(status=401, error=f"Wrong key: {KEY}"), finish())
    task = lone.rest(lone.start(script), "failed")
    assert "OPENAI_API_KEY" in task.error
    assert not [
        file for file in (lone.home / "state").iterdir() if file.is_file() and KEY.encode() in file.read_bytes()
    ]
    lone.env["OPENAI_API_KEY"] = "sk-dummy-mended"
    assert lone.rest(lone.client.continue_(task.id)).diff.files == 1
    assert script.seen[-1].headers["authorization"] == "Bearer sk-dummy-mended"

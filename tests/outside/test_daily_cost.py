"""The daily limit on cost, for agents that tell their cost late."""

import pytest

from tests.outside.conftest import Stage


@pytest.fixture
def stage(tmp_path, model):
    """With a home of its own, in which nothing has been spent."""
    (tmp_path / "home").mkdir()
    stage = Stage(tmp_path, tmp_path / "home", model)
    yield stage
    stage.client.stop_supervisor()


@pytest.mark.supervisors
def test_an_agent_starts_with_a_tenth_at_most_and_its_turn_ends_at_the_limit(stage):
    stage.set_up_agent("[limits]\ndaily_cost = 10", name="claude")
    task = stage.play([("spend", 10), ("edit", "a", "x"), ("wait_for_cancel",)], [("say", "Mended")])
    assert stage.rest(task, "needs_input").pending.daily
    assert (stage.noted("budgets"), len(stage.noted("prompts"))) == ([1], 1)
    stage.client.continue_(task.id)
    stage.rest(task)

"""An outside agent's work is reviewed like any other."""

import pytest

from sessions.errors import NoModelError
from tests.support.reviews import finding, reviewer, submit
from tests.support.scripts import Turn, use


def test_it_hears_the_findings_and_nothing_else_of_the_review(stage):
    reviews = reviewer(stage, use("read_file", path="a.txt"), submit(finding()), submit())
    turns = [("edit", "a.txt", "10"), ("say", "Priced it")], [("edit", "a.txt", "10 EUR"), ("say", "In euros")]
    task = stage.rest(stage.play(*turns, review=True))
    _, told = stage.noted("prompts")
    assert "drops the currency" in told and "diff --git" not in told
    assert (task.review, len(reviews.seen)) == ((), 3)
    assert stage.client.preview_merge(task.id).message.endswith("Priced it\n\nIn euros")


def test_a_failed_review_is_tried_once_and_leaves_the_task_unready(stage):
    reviews = reviewer(stage, Turn(status=400, error="No"))
    task = stage.play(
        [("edit", "a.txt", "10"), ("tool", "task_finish", {"summary": "Done"})], review=True, check="true"
    )
    assert (stage.rest(task).ready, len(reviews.seen)) == (False, 1)


def test_with_no_model_it_is_refused_at_dispatch(stage):
    stage.unset_model()
    with pytest.raises(NoModelError, match="The reviewer has no model"):
        stage.play([("say", "Done")], review=True)
    assert not stage.client.tasks()

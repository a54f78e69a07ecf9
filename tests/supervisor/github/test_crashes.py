"""The supervisor is killed between an effect on GitHub, or on the task's branch, and its record."""

import pytest

from sessions.errors import DisconnectedError
from tests.supervisor.github.helpers import after_its_round, published, synced
from tests.support.crashes import cut_short_at, kill_after
from tests.support.scripts import finish, write


def test_a_pull_request_that_was_opened_is_known_as_the_users_own(lone, github):
    kill_after(lone, "gh", "pr create")
    script = lone.model.script(write("app.txt"), finish())
    task = lone.rest(lone.start(script))
    with pytest.raises(DisconnectedError):
        lone.client.publish(task.id, follow=True)
    lone.client.publish(task.id, follow=True)
    (pull,) = github.pulls
    pull.comment("From the user", author="me", association="NONE")
    after_its_round(lone, task)
    assert "From the user" in script.seen[-1].text


def test_a_description_that_was_rewritten_is_not_taken_for_someone_elses(lone, github):
    kill_after(lone, "gh", "PullRequestUpdate")
    task, _, pull = published(lone, github)
    lone.client.add_item(task.id, "One more thing")
    with pytest.raises(DisconnectedError):
        lone.client.publish(task.id)
    lone.client.change_item(task.id, 1, text="Another thing")
    assert lone.client.publish(task.id).note is None
    assert ("Another thing" in pull.body, "One more thing" in pull.body) == (True, False)


def test_others_commits_are_not_taken_for_edits_by_hand_nor_the_targets_for_its_work(lone, github):
    kill_after(lone, "git", "--ff-only")
    task, _, pull = published(lone, github, write("app.txt", "two\n"), finish(), follow=True)
    github.origin.commit("main", {"elsewhere.txt": "y\n"})
    pull.update_branch(), pull.comment("Make it two")
    with pytest.raises(DisconnectedError):
        lone.client.sync()
    now = after_its_round(lone, task)
    assert (now.pull_request.attention, now.diff.files) == (None, 1)
    assert github.origin.git("show", f"{pull.head}:app.txt") == "two"


def test_a_task_whose_pull_request_was_closed_is_still_discarded(lone, github):
    task, _, pull = published(lone, github)
    with cut_short_at(lone, "facts", "NEW.kind = 'archiving'"):
        pull.close()
        assert synced(lone, task).state == "done"
    assert synced(lone, task).state == "discarded"

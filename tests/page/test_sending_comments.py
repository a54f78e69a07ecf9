import pytest

from agent_view.page import commenting
from agent_view.views.diffs.notes import Comment, Notebook, Notes
from sessions.client import Client
from sessions.errors import DisconnectedError
from sessions.events import UserMessage
from sessions.task import NOTHING_PENDING
from tests.support.scripts import finish, write


@pytest.mark.parametrize("arrived", [True, False])
def test_comments_are_sent_once_though_the_answer_is_lost(project, arrived):
    class CutOff(Client):
        def continue_(self, *arguments, **options):
            if arrived:
                super().continue_(*arguments, **options)
            raise DisconnectedError

    task, comment = project.done(write("one.txt"), finish()), Comment("one.txt", "Too cheap")
    Notebook(project.client.home, task.id).write(Notes(comments=[comment]))
    with pytest.raises(DisconnectedError):
        commenting.send(CutOff(project.repo, project.env), task.id, NOTHING_PENDING, [comment.name])
    assert commenting.send(project.client, task.id, NOTHING_PENDING, [comment.name]) == 1
    said = [event.text for event in project.events(project.rest(task), UserMessage) if event.source == "user"]
    assert (sum("Too cheap" in text for text in said), commenting.unsent(project.client, task.id)) == (1, [])

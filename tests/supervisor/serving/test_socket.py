import stat
import threading

from sessions.events import Delta, Reply, TaskChanged, TaskList
from tests.support.scripts import Turn, finish


def test_only_the_user_can_reach_the_socket(project):
    project.client.tasks()
    assert stat.S_IMODE(project.client.home.socket.parent.stat().st_mode) == 0o700


def test_deltas_go_live_to_followers_and_are_stored_once(project):
    following = threading.Event()
    script = project.model.script(lambda _: following.wait(60) and Turn("One two three", finish().calls))
    task = project.start(script)
    heard = []
    with project.client.follow(task.id) as updates:
        for update in updates:
            following.set()
            heard.append(update)
            if isinstance(update, TaskChanged) and update.task.state == "done":
                break
    assert "".join(update.text for update in heard if isinstance(update, Delta)) == "One two three"
    logged = [update for update in heard if not isinstance(update, Delta | TaskChanged)]
    assert logged == project.client.events(task.id)[: len(logged)]
    assert [reply.text for reply in project.events(task, Reply)] == ["One two three"]


def test_watch_starts_with_the_list_and_then_gives_changes(project):
    earlier = project.done(finish())
    with project.client.watch() as subscription:
        updates = iter(subscription)
        listed = next(updates)
        assert isinstance(listed, TaskList) and [task.id for task in listed.tasks] == [earlier.id]
        project.client.rename(earlier.id, "Renamed")
        assert any(update.task.title == "Renamed" for update in updates)

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sessions.client import AgentViewError
from sessions.errors import OutdatedError
from sessions.task import NOTHING_PENDING
from tests.support.project import eventually, is_running
from tests.support.scripts import ask, finish, shell, together, write


def test_a_message_waits_for_the_next_step_and_holds_off_the_finish(project):
    asked, release = threading.Event(), threading.Event()
    script = project.model.script(lambda _: asked.set() or (release.wait(60) and finish()), write("more.txt"), finish())
    task = project.start(script)
    asked.wait(60)
    assert project.client.continue_(task.id, "Also this").waiting == ("Also this",)
    release.set()
    task = project.rest(task)
    assert "Also this" in script.seen[1].text
    assert (task.waiting, task.diff.files) == ((), 1)


def test_two_clients_decide_once(project):
    script = project.model.script(shell("echo ran >> runs"), shell("touch second"), finish())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    with ThreadPoolExecutor() as pool:
        clicks = [pool.submit(project.client.approve, task.id, pending=task.pending.id) for _ in range(2)]
    assert sum("already been decided" in str(click.exception()) for click in clicks) == 1
    assert project.rest(task, "needs_input").pending.text == "touch second"
    assert Path(task.worktree, "runs").read_text() == "ran\n"


def test_a_message_on_the_way_settles_nothing_that_came_up_meanwhile(project):
    task = project.rest(project.start(project.model.script(shell("touch a"), finish()), permissions="ask"), None)
    with pytest.raises(OutdatedError, match="now waits for you"):
        project.client.continue_(task.id, "Use tabs", pending=NOTHING_PENDING)
    project.rest(project.client.approve(task.id, pending=task.pending.id))
    with pytest.raises(OutdatedError, match="already been decided"):
        project.client.deny(task.id, pending=task.pending.id)
    assert project.client.continue_(task.id, "Use tabs", pending=NOTHING_PENDING).active


def test_an_approval_is_not_given_by_continue(project):
    script = project.model.script(shell("touch no"), ask())
    task = project.rest(project.start(script, permissions="ask"), "needs_input")
    with pytest.raises(AgentViewError, match="Approve it"):
        project.client.continue_(task.id)
    project.client.continue_(task.id, "Use the file tools")
    project.rest(task, "needs_input")
    assert "did not allow this. Use the file tools" in script.seen[1].results[0]
    with pytest.raises(AgentViewError, match="needs an answer"):
        project.client.approve(task.id)


def test_a_grant_covers_later_tasks_until_it_is_revoked(project):
    def looks():
        return project.start(project.model.script(shell("git status"), finish()), permissions="ask")

    first = project.rest(looks(), "needs_input")
    project.client.approve(first.id, always=True)
    project.rest(looks())
    assert project.client.grants() == ["git status"]
    assert project.client.revoke("git status") == []
    project.rest(looks(), "needs_input")


def test_stopped_in_the_second_of_three_calls(project):
    pid_file = project.folder / "pid"
    three = together(write("first.txt"), shell(f"echo $$ > {pid_file}; sleep 300"), write("third.txt"))
    script = project.model.script(three, finish())
    task = project.start(script)
    pid = int(eventually(lambda: pid_file.exists() and pid_file.read_text()))
    assert project.client.stop(task.id).state == "stopped"
    assert not is_running(pid)
    assert project.git("show", f"{task.branch}:first.txt") == "x"
    project.client.continue_(task.id)
    assert project.rest(task).diff.files == 1
    _, second, third = script.seen[1].results
    assert "effect is unknown" in second and "Not run" in third


def test_a_stopped_question_is_not_asked_again_unprompted(project):
    task = project.rest(project.start(project.model.script(ask(), finish())), "needs_input")
    assert project.client.stop(task.id).pending is None
    project.client.continue_(task.id)
    project.rest(task)


def test_tasks_past_the_limit_queue_and_a_question_frees_a_place(project):
    project.env["AGENT_VIEW_MAX_RUNNING"] = "1"
    release = threading.Event()
    holder = project.model.script(lambda _: release.wait(60) and ask(), finish())
    first, second = project.start(holder), project.start(project.model.script(finish()))
    eventually(lambda: holder.seen)
    assert [task.state for task in project.client.tasks()] == ["running", "queued"]
    release.set()
    project.rest(second)
    project.client.continue_(first.id, "Yes")
    project.rest(first)


def test_a_task_after_a_discarded_one_says_so_and_can_start_anyway(project):
    first = project.done(write("first.txt"), finish())
    second = project.start(project.model.script(finish()), after=first.id)
    project.client.discard(first.id)
    assert "discarded" in project.rest(second, "failed").error
    project.client.continue_(second.id)
    project.rest(second)

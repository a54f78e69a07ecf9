import threading
from pathlib import Path

from goals.markdown import write_plan
from sessions.events import Reply
from tests.support.project import eventually
from tests.support.scripts import Turn, ask, finish, shell, spoilt, together, use, write

PLAN = use("submit_plan", plan="Change one line", steps=["Edit", "Test"])


def test_only_reading_is_allowed_until_the_plan_is_approved(project):
    early = together(write("early.txt"), shell("touch early.txt"), use("run_python", code="1"), finish())
    script = project.model.script(early, use("read_file", path="one.txt"), PLAN, write("late.txt"), ask())
    task = project.rest(project.start(script, plan=True, items=("Mine",)), "needs_input")
    *refused, read = script.seen[2].results
    assert all("submit_plan" in result for result in refused) and "one" in read
    assert (task.pending.kind, task.pending.options) == ("plan", ("Edit", "Test"))
    project.client.approve(task.id)
    task = project.rest(task, "needs_input")
    assert [item.text for item in task.goal.items] == ["Mine", "Edit", "Test"]
    assert [Path(task.worktree, name).exists() for name in ("early.txt", "late.txt")] == [False, True]


def test_the_user_can_send_a_plan_back_and_edit_the_next(project):
    script = project.model.script(PLAN, write("early.txt"), PLAN, ask())
    task = project.rest(project.start(script), "needs_input")  # the agent chose to plan
    project.client.deny(task.id, "Too timid")
    project.rest(task, "needs_input")
    project.client.approve(task.id, plan=write_plan("Change two lines", ["Edit both"]))
    task = project.rest(task, "needs_input")
    assert "Too timid" in script.seen[1].text and "Change two lines" in script.seen[3].results[-1]
    assert (task.plan, [item.text for item in task.goal.items]) == ("Change two lines", ["Edit both"])
    assert not Path(task.worktree, "early.txt").exists()


def test_the_plan_survives_compaction(project):
    project.env["AGENT_VIEW_CONTEXT_WINDOW"] = "10000"
    script = project.model.script(PLAN, *(write(f"{number}.txt", "row\n" * 900) for number in range(12)), ask())
    task = project.rest(project.start(script, plan=True), "needs_input")
    project.client.approve(task.id)
    project.rest(task, "needs_input")
    assert "Earlier work" in script.seen[-1].text and "Change one line" in script.seen[-1].text


def test_explorers_run_at_once_read_only_and_count_toward_the_task(project):
    both = threading.Barrier(2, timeout=60)

    def once_both_have_asked(_):
        both.wait()
        return together(use("read_file", path="one.txt"), write("no.txt"), use("explore", questions=["Deeper"]))

    explorers = [project.model.script(once_both_have_asked, Turn(answer)) for answer in ("In one.txt", "Nowhere")]
    script = project.model.script(use("explore", questions=[explorer.prompt for explorer in explorers]), finish())
    task = project.rest(project.start(script))
    assert "In one.txt" in script.seen[1].results[0] and "Nowhere" in script.seen[1].results[0]
    assert script.tag not in explorers[0].seen[0].text
    assert ["no tool named" in result for result in explorers[0].seen[1].results] == [False, True, True]
    assert (task.steps, task.diff.files) == (6, 0)
    assert len({reply.explorer for reply in project.events(task, Reply)}) == 3


def test_explorers_stop_with_their_task(project):
    explorer = project.model.script(spoilt(Turn("Never"), "mute"))
    task = project.start(project.model.script(use("explore", questions=[explorer.prompt]), finish()))
    eventually(lambda: explorer.seen)
    assert project.client.stop(task.id).state == "stopped"
    project.client.continue_(task.id)
    assert project.rest(task).steps == 2 and len(explorer.seen) == 1

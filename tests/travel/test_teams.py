"""A lead travels with its parts."""

from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from tests.support.scripts import ask, finish, shell, write
from tests.support.travel import carry, export, members_of, notes_of
from tests.teams.helpers import WAIT, delegate, files_of, lead, part, parts_of, waiting, when, writer


def half_done(project):
    """One part has landed, one asks, and one waits for that one."""
    sharing = shell("echo agreed > $AGENT_VIEW_TEAM_DIR/api.md; ln -s /etc/passwd $AGENT_VIEW_TEAM_DIR/link")
    asking = part("b", project.model.script(sharing, ask("Which?"), write("b"), finish()))
    task, script = lead(
        project, delegate(writer(project, "a"), asking, writer(project, "c", "b")), WAIT, WAIT, finish()
    )
    when(project, task, "a", lambda it: it.state == "merged")
    when(project, task, "b", lambda it: it.pending)
    return waiting(project, task), script


@pytest.mark.parametrize("same_home", [False, True])
def test_a_team_goes_on_from_where_it_was(project, there, same_home):
    task, _ = half_done(project)
    file = export(project, task)
    if same_home:  # so every id is taken
        there.env["AGENT_VIEW_HOME"], there.env["AGENT_VIEW_MODEL"] = str(project.home), "scripted"
    arrived = there.client.import_(file)
    moved, parts = arrived[0].task, parts_of(there, arrived[0].task)
    assert [each.task.state for each in arrived] == ["stopped", "merged", "needs_input", "stopped"]
    assert (parts["c"].depends_on, parts["c"].target, parts["c"].parent) == ((parts["b"].id,), moved.branch, moved.id)
    assert f"{task.id}/team/link" not in members_of(file) and "team/link" in notes_of(arrived[0])

    there.client.continue_(parts["b"].id, "This one")
    there.client.continue_(moved.id)
    moved = there.rest(moved)
    assert files_of(moved) == {"a", "b", "c"} and Path(moved.team_folder, "api.md").read_text() == "agreed\n"
    assert files_of(project.client.task(task.id)) == {"a"}


def test_a_part_does_not_travel_alone(project):
    task, _ = lead(project, delegate(part("a", project.model.script(ask()))), WAIT)
    with pytest.raises(AgentViewError, match=f"Export {task.id}"):
        export(project, when(project, task, "a", lambda it: it.pending))


def test_a_finished_part_lands_only_once_its_lead_is_continued(project, there):
    task, _ = lead(
        project, delegate(part("a", project.model.script(write("a"), ask(), finish()))), WAIT, WAIT, finish()
    )
    asking = when(project, task, "a", lambda it: it.pending)
    waiting(project, task)
    project.client.auto_merge(asking.id, False)
    project.rest(project.client.continue_(asking.id, "Yes"))
    moved, finished = (each.task for each in carry(project, there, task))
    there.client.stop_supervisor()
    assert [each.state for each in there.client.wait(moved.id, finished.id, timeout=60)] == ["stopped", "done"]
    assert files_of(there.rest(there.client.continue_(moved.id))) == {"a"}


def test_a_discarded_team_is_restored_whole(project, there):
    task = project.client.discard(half_done(project)[0].id)
    moved = there.client.restore(carry(project, there, task)[0].task.id)
    assert [each.state for each in parts_of(there, moved).values()] == ["merged", "stopped", "stopped"]

"""The folder that a lead and its parts share. Nothing in it lands, so no check may pass because of it."""

from pathlib import Path

import pytest

from tests.environment.helpers import attempt, is_refused
from tests.supervisor.merging.helpers import land, refused
from tests.support.modes import MODES, in_modes
from tests.support.scripts import ask, finish, shell, together, use, write

KEEP = shell('echo shared > "$AGENT_VIEW_TEAM_DIR/data"')


def team_entries(project, task):
    return [entry.freeable for entry in project.client.disk() if (entry.task, entry.kind) == (task.id, "team")]


@in_modes(*MODES)
def test_commands_and_file_tools_share_it_and_nothing_in_it_lands(project, permissions):
    turns = (
        KEEP,
        use("edit_file", path="$AGENT_VIEW_TEAM_DIR/data", old="shared", new="edited"),
        write("${AGENT_VIEW_TEAM_DIR}/deep/more", "more\n"),
        use("search", path="$AGENT_VIEW_TEAM_DIR"),
        use("search", path="$AGENT_VIEW_TEAM_DIR", pattern="edit"),
        use("read_file", path="$AGENT_VIEW_TEAM_DIR/deep/more"),
        shell('cat "$AGENT_VIEW_TEAM_DIR"/data "$AGENT_VIEW_TEAM_DIR"/deep/more'),
    )
    task, (*_, listed, found, read, printed) = attempt(project, *turns, lead=True, permissions=permissions)
    assert listed.split() == [f"{task.team_folder}/data", f"{task.team_folder}/deep/more"]
    assert (found, printed) == (f"{task.team_folder}/data:1:edited", "edited\nmore") and "more" in read
    assert (task.state, task.diff.files) == ("done", 0)


def test_the_agent_and_the_user_are_told_where_it_is_and_the_file_tools_need_no_approval(project, model):
    script = model.script(write("$AGENT_VIEW_TEAM_DIR/data"), finish())
    task = project.rest(project.start(script, lead=True, permissions="ask"))
    assert Path(task.team_folder, "data").exists()
    assert task.team_folder in script.seen[0].text
    assert f"Team folder {task.team_folder}\n" in project.cli("show", task.id).stdout


@pytest.mark.parametrize(
    ("permissions", "lead"), [("bubblewrap", True), ("landlock", True), ("bubblewrap", False)], indirect=["permissions"]
)
def test_a_task_of_another_team_or_of_none_cannot_reach_it(project, permissions, lead):
    data = Path(project.done(KEEP, finish(), lead=True).team_folder, "data")
    project.env["AGENT_VIEW_TEAM_DIR"] = str(data.parent)  # as when one of that team's commands dispatches it
    turns = (write(str(data)), use("read_file", path=str(data)), shell(f"cat {data}; echo mine > {data}"))
    task, told = attempt(project, *turns, shell('echo "$AGENT_VIEW_TEAM_DIR"'), lead=lead, permissions=permissions)
    assert data.read_text() == "shared\n" and not any("shared" in text for text in told)
    assert told[-1] == (task.team_folder if lead else "[No output.]") != str(data.parent)


def test_a_link_in_it_leads_nowhere_else(project, confined):
    private = project.folder / "user/.ssh/key"
    private.parent.mkdir()
    private.write_text("private\n")
    link = "$AGENT_VIEW_TEAM_DIR/link"
    turns = (
        shell(f"ln -s {private.parent} {link}; cat {link}/key; echo mine > {link}/key; touch {link}/../new"),
        use("read_file", path=f"{link}/key"),
        use("search", path=link, pattern="."),
        use("search", path="$AGENT_VIEW_TEAM_DIR", pattern="."),
        write(f"{link}/key"),
        write("$AGENT_VIEW_TEAM_DIR/../stage"),
        write("$AGENT_VIEW_TEAM_DIR/.git/config"),
    )
    task, told = attempt(project, *turns, lead=True, permissions=confined)
    assert [path.name for path in Path(task.team_folder).iterdir()] == ["link"]
    assert private.read_text() == "private\n" and not any("private" in text for text in told)
    assert not (project.folder / "user/new").exists() and "outside the worktree" in told[-2]


@in_modes(*MODES)
def test_a_lead_that_is_planning_cannot_write_it(project, permissions):
    script = project.model.script(KEEP, write("$AGENT_VIEW_TEAM_DIR/more"), ask())
    task = project.rest(project.start(script, lead=True, plan=True, permissions=permissions), "needs_input")
    assert not list(Path(task.team_folder).iterdir())


@in_modes("unconfined", "bubblewrap")
def test_a_check_is_not_told_of_it(project, permissions):
    check = 'test -e "$AGENT_VIEW_TEAM_DIR/data"'
    task, told = attempt(project, KEEP, write("one.txt"), lead=True, check=check, permissions=permissions)
    assert is_refused(task, told)
    project.client.stop(task.id)
    assert "The check fails" in refused(project, task).refusal


def test_a_confined_check_cannot_find_it(project, confined):
    check = "cat $AGENT_VIEW_HOME/tasks/$AGENT_VIEW_TASK/team/data"
    assert is_refused(*attempt(project, KEEP, lead=True, check=check, permissions=confined))


@pytest.mark.parametrize("line", ["ln -s $AGENT_VIEW_TEAM_DIR/data lib", "echo . $AGENT_VIEW_TEAM_DIR/data > lib"])
def test_files_that_name_it_are_neither_verified_nor_merged(project, line):
    turn = together(write("$AGENT_VIEW_TEAM_DIR/data", "true\n"), shell(line))
    task, told = attempt(project, turn, lead=True, check=". ./lib")
    assert task.state == "needs_input" and "named in lib" in told[-1]
    project.client.stop(task.id)
    assert project.client.check(task.id).passed and not project.client.task(task.id).verified
    assert "named in lib" in refused(project, task).refusal


def test_it_outlasts_a_restart_and_a_discard_and_is_cleaned_only_once_the_team_is_closed(lone):
    task = lone.done(KEEP, write("one.txt"), finish(), lead=True)
    data = Path(task.team_folder, "data")
    lone.kill_supervisor()
    lone.client.discard(task.id)
    lone.client.restore(task.id)
    lone.client.clean([task.id])
    assert team_entries(lone, task) == [False] and data.exists()
    land(lone, task)
    assert team_entries(lone, task) == [True]
    lone.client.clean([task.id])
    assert not data.exists() and "Team folder" not in lone.cli("show", task.id).stdout

import json
from pathlib import Path

from sessions.events import ToolResult


def test_edits_in_the_worktree_are_free_and_others_are_asked_about(stage):
    outside = stage.folder / "outside.txt"
    task = stage.play([("edit", "in.txt", "x"), ("run", f"ln -s {outside} link"), ("edit", "link", "x")])
    assert stage.rest(task, "needs_input").pending.text == f"ln -s {outside} link"
    assert Path(task.worktree, "in.txt").exists()

    stage.client.approve(task.id)
    assert "link" in stage.rest(task, "needs_input").pending.text
    assert not outside.exists()


def test_edits_in_its_teams_folder_are_free(stage):
    task = stage.rest(stage.play([("say", "Ready")], lead=True))
    data = Path(task.team_folder, "data")
    assert task.team_folder in stage.noted("prompts")[0]
    other = stage.play([("edit", str(data), "theirs")])
    assert str(data) in stage.rest(other, "needs_input").pending.text

    (stage.folder / "script.json").write_text(
        json.dumps({"turns": [[("edit", str(data), "ours")]] * 3, "sessions": "kept", "parts": {}})
    )
    stage.rest(stage.client.continue_(task.id, "Keep it"))
    assert data.read_text() == "ours"


def test_always_covers_like_commands_in_the_worktree_only(stage):
    elsewhere = ("run", "touch c", {"cwd": str(stage.folder)})
    task = stage.play([("run", "touch a"), ("run", "touch b"), elsewhere, ("run", "touch d; true")])
    assert stage.rest(task, "needs_input").pending.grant == "touch"

    stage.client.approve(task.id, always=True)
    assert stage.rest(task, "needs_input").pending.text == f"touch c\n(in {stage.folder})"
    stage.client.approve(task.id)
    assert stage.rest(task, "needs_input").pending.text == "touch d; true"
    assert stage.noted("answers") == ["allow_once"] * 3


def test_a_denial_reaches_it_with_its_reason(stage):
    task = stage.rest(stage.play([("run", "touch a")], [("say", "As you wish")]), "needs_input")
    stage.client.deny(task.id, "Leave it be")

    stage.rest(task)
    assert stage.noted("answers") == ["reject_once"]
    assert "Leave it be" in stage.noted("prompts")[1]
    assert [result.ok for result in stage.events(task, ToolResult)] == [False]


def test_a_request_that_was_stopped_is_not_taken_as_allowed(stage):
    task = stage.rest(stage.play([("run", "touch a")]), "needs_input")
    stage.client.stop(task.id)
    stage.client.continue_(task.id)
    assert stage.rest(task, "needs_input").pending.text == "touch a"
    assert not Path(task.worktree, "a").exists()


def test_a_grant_does_not_cover_a_workdir_elsewhere_and_one_call_is_asked_about_once(stage):
    call = {"toolCallId": "b", "title": "bash", "kind": "execute", "rawInput": {"command": "touch b"}}
    announced = {**call, "sessionUpdate": "tool_call", "rawInput": {"command": "touch b", "workdir": "/usr"}}
    turn = [("run", "touch a"), ("update", announced), ("request", call), ("request", call)]
    task = stage.rest(stage.play(turn, []), "needs_input")
    stage.client.approve(task.id, always=True)
    assert stage.rest(task, "needs_input").pending.text == "touch b\n(in /usr)"
    stage.client.approve(task.id)
    stage.rest(task)

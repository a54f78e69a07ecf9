"""Exports of each released version import whole, and their tasks can be carried on."""

import shutil
from pathlib import Path

import pytest

from sessions.events import ToolResult
from sessions.supervisor.commands.travel.parcel import VERSION
from tests.formats.stored import HERE
from tests.support.scripts import finish
from tests.teams.helpers import files_of, parts_of


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_stored_exports_import_and_go_on(lone, version):
    stored, client = HERE / f"exports-v{version}", lone.client
    shutil.rmtree(lone.repo)
    lone.git(
        "clone",
        "--quiet",
        "--config=user.name=T",
        "--config=user.email=t@example.invalid",
        str(stored / "repository.bundle"),
        str(lone.repo),
        cwd=lone.folder,
    )
    lone.configure('permissions = "full"\n')
    tasks = {each.task.title: each.task for each in client.import_(stored)}
    asking, team = tasks["question"], tasks["lead"]
    assert (asking.pending.text, asking.goal.progress, tasks["after"].depends_on) == ("Which?", (1, 1), (asking.id,))
    assert [client.output(asking.id, it.output) for it in lone.events(asking, ToolResult) if it.output] == ["second\n"]
    assert {name: it.state for name, it in parts_of(lone, team).items()} == {
        "landed": "merged",
        "asking": "needs_input",
    }
    assert files_of(team) == {"landed"}

    script = lone.model.script(finish())  # the first has the name that the stored prompt has
    assert lone.rest(client.continue_(asking.id, "This one")).verified
    assert files_of(asking) == {"a.txt", "uncommitted.txt"} and len(script.seen[0].images) == 1
    client.rewind(asking.id, 2)
    assert Path(asking.worktree, "a.txt").read_text() == "first\n"

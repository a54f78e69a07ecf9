from pathlib import Path

import pytest

from tests.support.modes import MODES, enter
from tests.support.scripts import finish, shell, write
from tests.teams.helpers import WAIT, delegate, lead, part


@pytest.mark.parametrize("mode", MODES)
def test_a_lead_and_its_parts_share_one_folder(project, model, mode):
    first = model.script(shell('echo first >> "$AGENT_VIEW_TEAM_DIR/data"'), write("first"), finish())
    second = model.script(shell('cp "$AGENT_VIEW_TEAM_DIR/data" copy'), finish())
    parts = delegate(part("first", first), part("second", second, "first"))
    keep = write("$AGENT_VIEW_TEAM_DIR/data", "lead\n")
    task = project.rest(lead(project, keep, parts, WAIT, finish(), check="true", permissions=enter(project, mode))[0])
    assert Path(task.worktree, "copy").read_text() == "lead\nfirst\n"
    assert task.team_folder in second.seen[0].text

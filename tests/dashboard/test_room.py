"""Room goes where it is needed, and a row says the worst first."""

import pytest
from msgspec.structs import replace

from agent_view.cli.describe import remark
from agent_view.tui.main import widths
from agent_view.tui.panes.tasks import rows
from sessions.task import Conflict
from tests.support.dashboard import dashboard
from tests.support.made_teams import FINISHED, RUNNING, made
from tests.support.scripts import finish, write

TITLE = "Retry the payment webhook when the gateway times out"


@pytest.mark.parametrize(
    ("columns", "title", "expected"),
    [
        (120, 20, (42, 0)),
        (120, 64, (64, 0)),
        (160, 20, (49, 35)),
        (160, 55, (71, 28)),
        (160, 64, (80, 0)),
        (220, 64, (80, 48)),
        (220, 500, (96, 48)),
    ],
)
def test_the_list_takes_what_its_titles_need_from_the_goal_first(columns, title, expected):
    assert widths.shared(columns, title) == expected


async def test_titles_are_whole_at_each_width_and_the_panes_stay_put(project):
    project.done(write("a"), finish(), check="true")
    project.client.rename(project.done(write("b"), finish(), check="true").id, TITLE)
    async with dashboard(project) as user:
        for columns in (80, 120, 160, 220):
            await user.pilot.resize_terminal(columns, 30)
            await user.until(lambda columns=columns: user.app.main.panes.size.width == columns)
            await user.pilot.pause()
            await user.sees(f"✓ {TITLE[:40] if columns < 160 else TITLE}")
            place = user.app.main.list.region
            await user.press("j", "k", "slash", *"work")
            assert user.app.main.list.region.width == place.width
            await user.press("escape")


def test_a_row_names_its_worst_conflict_and_counts_them():
    others = {"run": made("run", "Running", **RUNNING), "ready": made("ready", "Ready", **FINISHED)}
    rivals = (Conflict("run", ("a.py", "b.py")), Conflict("ready", ("src/c.py",)))
    task = made("t", "Task", conflicts=rivals, **RUNNING)
    assert rows.row(task, others, 40)[2].plain == "⚠ 2 conflicts: “Ready” in c.py"
    assert remark(task, others) == "2 conflicts: ready in c.py · Editing api.py"
    task = replace(task, conflicts=(*rivals, Conflict("main", ("d.py",))), **FINISHED)
    assert rows.row(task, others, 40)[2].plain == "⚠ 3 conflicts: main in d.py"
    assert remark(task, others) == "3 conflicts: main in d.py → merge t --resolve"

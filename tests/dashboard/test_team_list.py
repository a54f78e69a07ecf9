"""A team in the list, at moments that are made up."""

import contextlib

import pytest

from agent_view.tui.support.toasts import news
from sessions.events import TaskChanged, TaskList
from sessions.task import MergeOrder, Pending
from tests.support.dashboard import dashboard
from tests.support.made_teams import ASKING, FINISHED, LANDED, RUNNING, made, team

MERGING = {**FINISHED, "merging": MergeOrder(into="lead")}
HELD = {**FINISHED, "held": "It deleted a test."}


@contextlib.asynccontextmanager
async def showing(project, tasks, size=(80, 30)):
    async with dashboard(project, size) as user:
        user.app.main._take([TaskList(tasks=tuple(tasks.values()))])
        yield user


def change(user, tasks):
    user.app.main._take([TaskChanged(task=task) for task in tasks.values()])


async def test_a_team_folds_under_its_lead_with_one_bar_and_one_cost(project):
    tasks = team(ledger=LANDED, api=RUNNING, docs={}, till={"depends_on": ("ledger", "api", "docs")})
    async with showing(project, tasks, (99, 40)) as user:
        await user.sees("◐ ▸ Add gift cards", "1 of 4 landed", "$1.25 ▰▱▱▱", "1 running · $1.25", "RUNNING 1")
        assert "ledger" not in user.screen
        assert "HISTORY" not in user.screen
        await user.press("right")
        await user.sees("├ ◆ ledger  landed", "├ ◌ docs    waits for a free place", "└ ◌ till    after api, docs")
        change(user, {"api": team(api=LANDED)["api"]})
        await user.sees("└ ◌ till    after docs")
        await user.press("down", "down", "left")
        assert (user.selected, "ledger" in user.screen) == ("lead", False)
        await user.command("Parts")
        await user.sees("▾ Add gift cards", "ledger")


async def test_a_part_that_asks_is_lifted_and_stays_in_sight_once_answered(project):
    others = {"old": made("old", "Older work", **ASKING), "busy": made("busy", "Busy work", **RUNNING)}
    async with showing(project, others | team(api=RUNNING, expiry=ASKING)) as user:
        await user.sees("? Add gift cards › expiry", "expiry needs you", "2 need you")
        assert user.screen.index("› expiry") < user.screen.index("Older work")
        await user.press("G", "full_stop")
        assert user.selected == "expiry"
        change(user, team(api=RUNNING, expiry=RUNNING))
        await user.sees("└", "1 needs you")
        assert user.selected == "expiry"
        await user.press("up")
        await user.no_longer_sees("└")


async def test_a_lead_that_cannot_move_says_so_and_is_counted_once(project):
    async with showing(project, team(expiry=ASKING)) as user:
        await user.sees("! ▸ Add gift cards", "NEEDS YOU 1", "1 needs you")
        change(user, team(expiry={"state": "stopped"}))
        await user.no_longer_sees("? Add gift cards")
        await user.sees("! ▸ Add gift cards", "expiry needs you", "NEEDS YOU 1")


async def test_parts_are_not_the_users_to_merge(project):
    async with showing(project, team(a=MERGING, b=MERGING, c=FINISHED, d=FINISHED, e=HELD)) as user:
        await user.command("Parts")
        await user.sees("landing", "held")
        assert not any(word in user.screen for word in ("READY", "REVIEW", "MERGING", "Landing 2", "Land all"))
        await user.press("A")
        await user.is_told("No task is ready to merge.")
        await user.press("S")
        await user.is_told("No merge is under way.")
        await user.press("full_stop")
        await user.is_told("No other task needs you.")


async def test_the_filter_finds_a_folded_part_among_fifty(project):
    async with showing(project, team(**{f"step{number}": RUNNING for number in range(50)})) as user:
        await user.press("slash", *"step37", "down", "enter")
        await user.sees("▾ Add gift cards", "› step37")
        assert user.app.main.list.choices == ["lead", "step37"]


async def test_the_leads_goal_names_each_items_part(project):
    tasks = team(ledger=LANDED, api=RUNNING, till={"depends_on": ("api",)})
    del tasks["ledger"]  # as when it is older than the history that is shown
    async with showing(project, tasks, (160, 45)) as user:
        await user.sees("└ ledger · landed", "└ api · running", "└ till · after api")
        change(user, {"api": team(api=ASKING)["api"]})
        await user.sees("└ api · needs you")


async def test_parts_wait_for_their_leads_limit(project):
    limit = {"state": "needs_input", "pending": Pending(id="l", kind="limit", text="It has cost $25.")}
    async with showing(project, team(limit, api={})) as user:
        await user.command("Parts")
        await user.sees("api  waits for its lead's limit")


async def test_a_finished_lead_with_an_open_part_is_not_called_verified(project):
    async with showing(project, team(FINISHED, late={"state": "stopped"})) as user:
        await user.sees("NEEDS YOU 1", "parts open · late")
        assert "verified" not in user.screen.lower()


async def test_a_closed_team_is_one_entry_of_the_history_and_an_open_part_is_never_hidden_there(project):
    async with showing(project, team(LANDED, ledger=LANDED, late=RUNNING)) as user:
        await user.sees("HISTORY 1", "RUNNING 1", "Write the late")


@pytest.mark.parametrize(
    ("after", "told"),
    [
        ({"a": FINISHED, "b": RUNNING}, []),
        ({"a": LANDED, "b": RUNNING}, []),
        ({"a": {"state": "failed"}, "b": RUNNING}, []),
        ({"a": {**ASKING, "pending": Pending(id="s", kind="stalled", text="")}, "b": RUNNING}, []),
        ({"a": ASKING, "b": LANDED}, ["a, a part of “Add gift cards”, needs you"]),
        ({"a": {"state": "stopped"}, "b": LANDED}, ["“Add gift cards” needs you"]),
    ],
)
def test_only_what_needs_the_user_rings(after, told):
    before, tasks = team(a=RUNNING, b=RUNNING), team(**after)
    assert [item for task in tasks.values() if (item := news(before[task.id], task, tasks))] == told

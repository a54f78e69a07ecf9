"""`1 . 1` clears approvals, and never takes a choice unseen."""

import pytest

from agent_view.tui.main.digits import Digits
from agent_view.views.resting import choices
from sessions.task import Pending
from tests.dashboard.test_typeahead import type_at_once
from tests.support.dashboard import dashboard
from tests.support.made_teams import made
from tests.support.scripts import Turn, finish, shell


def approval(name, text="make"):
    return made(name, name, state="needs_input", pending=Pending(id=name, kind="approval", text=text))


def presses_one(digits, task, *, at, spelled_out=()):
    digits.see(task)
    digits.typed_at = at
    return digits.admit(task, choices(task)[0], spelled_out)


LATER, EARLIER = 1e12, 0.0  # than any card is shown
FIRST, SECOND, FAILED = approval("a"), approval("b"), made("f", "f", state="failed")


@pytest.mark.parametrize(
    ("then", "at", "acts"),
    [
        (SECOND, EARLIER, True),
        (approval("c"), EARLIER, False),  # its row was out of sight
        (approval("b", "make\nrm x"), EARLIER, False),
        (FAILED, EARLIER, False),
        (FAILED, LATER + 0.2, False),
        (FAILED, LATER + 2, True),
    ],
)
def test_after_an_approval_the_same_digit(then, at, acts):
    digits = Digits()
    assert presses_one(digits, FIRST, at=LATER, spelled_out=[FIRST, SECOND, FAILED])
    assert presses_one(digits, then, at=at) is acts


def test_a_digit_typed_before_its_card_does_nothing():
    assert not presses_one(Digits(), FIRST, at=EARLIER, spelled_out=[FIRST])


async def test_approvals_are_cleared_in_one_burst_but_for_one_that_no_row_spells_out(project):
    failing = project.model.script(Turn(status=404, error="No such model."), finish())
    project.rest(project.start(failing), "failed")
    commands = [*["sleep 600"] * 3, f"echo {'long ' * 30}"]  # none ends, and so comes back among those that wait
    *short, long = (
        project.rest(project.start(project.model.script(shell(command), finish()), permissions="ask"), "needs_input")
        for command in commands
    )
    async with dashboard(project) as user:
        await user.press("j")
        await user.sees("Allow once")
        type_at_once(user, "1.1.1.1.1")
        await user.until(lambda: sum("too soon" in toast.message for toast in user.app._notifications) == 2)
        await user.until(lambda: all(project.client.task(task.id).state == "running" for task in short))
        await user.sees("Try again", "NEEDS YOU 2")
        assert (len(failing.seen), project.client.task(long.id).pending) == (1, long.pending)


async def test_next_goes_on_from_where_an_answered_task_stood(project):
    project.rest(project.start(project.model.script(Turn(status=404, error="No such model."))), "failed")
    _, second = (
        project.rest(project.start(project.model.script(shell("sleep 600")), permissions="ask"), "needs_input")
        for _ in "ab"
    )
    async with dashboard(project) as user:
        await user.press("j")
        await user.sees("Allow once")
        await user.press("1")
        await user.sees("RUNNING 1")
        await user.press("full_stop")
        assert user.selected == second.id

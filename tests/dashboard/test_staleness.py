"""Little is drawn again after a change, so these look for what is left over from before it."""

import re

from msgspec.structs import replace

from sessions.events import TaskChanged, TaskList
from tests.support.dashboard import dashboard
from tests.support.made_teams import ASKING, FINISHED, RUNNING, made, team


def list_only(user, *tasks):
    user.app.main._take([TaskList(tasks=tasks)])


def change(user, task, **fields):
    user.app.main._take([TaskChanged(task=replace(task, **fields))])


class Terminal:
    """Knows only what it was sent. `User.screen` asks for every line, and so hides one that was never sent."""

    def __init__(self, app, monkeypatch):
        self._console, self._cells, display = app.console, {}, app._display
        monkeypatch.setattr(app, "_display", lambda screen, update: (self._take(update), display(screen, update)))
        app.screen.refresh()

    def _take(self, update):
        sent = re.sub(r"\x1b\[[\d;]*m", "", update.render_segments(self._console)) if update else ""
        for y, x, text in re.findall(r"\x1b\[(\d+);(\d+)H([^\x1b\n]*)", sent):
            self._cells.setdefault(int(y), {}).update(enumerate(text, int(x)))

    @property
    def screen(self):
        rows = (self._cells[y] for y in sorted(self._cells))
        return "\n".join("".join(row[x] for x in sorted(row)).rstrip() for row in rows)


async def test_every_change_is_sent_to_the_terminal(project, monkeypatch):
    first, second = made("a", "Round the prices", **FINISHED), made("b", "Ask about tax", **FINISHED)
    async with dashboard(project, (150, 20), sends_frames=True) as user:
        terminal = Terminal(user.app, monkeypatch)

        async def shows(*texts):
            await user.until(lambda: all(text in terminal.screen for text in texts) and terminal.screen == user.screen)

        list_only(user, first, second)
        await shows("─ Round the prices ─", "2 ready")
        await user.press("j")
        await shows("─ Ask about tax ─")
        change(user, second, title="Tax", branch="agent/tax")
        await shows("─ Tax ─", "─ agent/tax")
        change(user, second, state="failed", error="The disk is full.")
        await shows("The disk is full.", "1 needs you · 1 ready", "R Retry")


async def test_the_footer_follows_a_fold_and_a_filter(project):
    async with dashboard(project) as user:
        list_only(user, *team(api=RUNNING).values())
        await user.sees("l Parts")
        await user.press("l")
        await user.no_longer_sees("l Parts")
        change(user, made("tax", "Tax", **ASKING))
        await user.press("slash", *"gift", "enter")
        await user.no_longer_sees(". Next")
        await user.press("escape")
        await user.sees(". Next")
        await user.press("home", "space")
        await user.sees("1 marked")
        await user.press("slash", *"gift", "enter")
        await user.sees("n New")  # the keys act on the selected task, since the marked one is hidden


async def test_the_palette_acts_only_on_the_tasks_that_it_names(project):
    first, second = made("a", "Prices", **RUNNING), made("b", "Tax", **RUNNING)
    async with dashboard(project) as user:
        list_only(user, first, second)
        await user.press("space", "colon")
        await user.sees("Commands · Tax", "Stop 1 marked")
        change(user, first, state="discarded")
        await user.press(*"stop", "enter")
        await user.is_told("The selection changed")

"""The run itself, inside the namespaces that its test has made. Any fault ends it with a traceback."""

import asyncio
import collections
import contextlib
import faulthandler
import gc
import re
import sys
import threading
import traceback
from pathlib import Path
from random import Random

from agent_view.tui.app import Dashboard
from agent_view.tui.main.typeahead import caught_up
from sessions.client import AgentViewError
from tests.storms.random_keys.hands import Hands
from tests.storms.random_keys.stage import ALL_STORIES, staged

_SECONDS_UNTIL_HUNG = 120
_ACTIONS_BETWEEN_AUDITS = 100
_ACTIONS_BETWEEN_LOOKS = 4
_MOST_ESCAPES = 40
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Driven(Dashboard):
    CSS_PATH = Path(sys.modules[Dashboard.__module__].__file__).with_name(Dashboard.CSS_PATH)
    was_quit = False

    def exit(self, *args, **kwargs):
        self.was_quit = True
        super().exit(*args, **kwargs)

    def suspend(self):
        return self.batch_update()  # there is no terminal to hand over


class Run:
    def __init__(self, stage, seed, journal):
        self._stage, self._random, self._journal = stage, Random(seed), journal
        self._hands = Hands(self._random)
        self.done = 0
        self.seen = collections.Counter()

    async def sit_down(self, actions):
        """Until the actions are done, or one of them quits."""
        app = self._hands.app = Driven(self._stage.client)
        async with app.run_test(size=(120, 36), notifications=True):
            try:
                await self._use(app, actions)
            except Exception:
                traceback.print_exc()  # or one that the dashboard raises as it closes would hide it
                raise

    async def _use(self, app, actions):
        await app.main.answered.wait()
        while self.done < actions and self._is_open(app):
            self.done += 1
            self._note(f"{self.done} {type(app.screen).__name__} {type(app.focused).__name__}", self._hands.act())
            if self._random.random() < 0.7:  # or else the next is typed ahead
                await self._settle(app)
            if self.done % _ACTIONS_BETWEEN_AUDITS == 0 or self.done == actions:
                await self._return_to_the_list(app)
                await asyncio.to_thread(self._audit_and_add_a_task)
        assert self._is_open(app) or app.was_quit, "the dashboard ended by itself"

    def _note(self, where, what):
        print(f"{where}: {what}", file=self._journal, flush=True)
        faulthandler.dump_traceback_later(_SECONDS_UNTIL_HUNG, exit=True, file=sys.__stderr__)

    def _is_open(self, app):
        return app.is_running and not (app.was_quit or app._exception)

    async def _settle(self, app):
        """Until the dashboard has taken every key, and for a moment more while it waits for the supervisor."""
        taken = asyncio.create_task(_keys_taken(app))
        await self._until(app, taken.done)
        taken.cancel()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.3):
                await self._until(app, lambda: all(thread.name != "call" for thread in threading.enumerate()))
        if self._is_open(app):
            self.seen[type(app.screen).__name__] += 1
        if self._is_open(app) and self.done % _ACTIONS_BETWEEN_LOOKS == 0:
            for strip in app.screen._compositor.render_strips():
                assert not _CONTROL.search(strip.text), f"a control character was drawn: {strip.text!r}"

    async def _until(self, app, condition):
        while self._is_open(app) and not condition():
            await asyncio.sleep(0.01)

    async def _return_to_the_list(self, app):
        self._note("back to the list", self._hands.resize((120, 36)))
        for _ in range(_MOST_ESCAPES):
            await self._settle(app)
            if not self._is_open(app) or (app.screen is app.main and app.focused is app.main.list):
                return
            self._hands.press("escape")
        raise AssertionError(f"Escape does not lead back to the list from {app.screen} with the focus on {app.focused}")

    def _audit_and_add_a_task(self):
        self._stage.audit()
        with contextlib.suppress(AgentViewError):  # a model that does not exist may have been chosen
            self._stage.start(self._random.choice(ALL_STORIES))


async def _keys_taken(app):
    await caught_up(app)
    await app.typeahead.held.join()
    await app.typeahead.settled()


def main(seed, actions):
    gc.set_threshold(200_000)  # as `agent-view` has it
    with staged() as stage, Path("/scratch/actions.log").open("w") as journal:
        run = Run(stage, seed, journal)
        while run.done < actions:
            asyncio.run(run.sit_down(actions))
        stage.audit()
        states = collections.Counter(task.state for task in stage.client.tasks(closed=True))
        print(f"Seed {seed}, {actions} actions.\nScreens: {dict(run.seen)}\nTasks at the end: {dict(states)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

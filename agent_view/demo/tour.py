"""`agent-view demo`."""

import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack

from agent_view.demo.stage import staged_demo
from sessions.client import Client

BANNER = "Demo: the model is scripted and its costs are pretend. The rest is real."

_ENDINGS = (signal.SIGHUP, signal.SIGTERM)


def run_demo(serve: Callable[[Client, str], None] | None = None) -> None:
    """`serve` is given the client and the banner, in place of the dashboard."""

    def clear_away_and_die(number: int) -> None:
        # Not by way of the dashboard, which cannot close in good order on a terminal that has gone.
        stage.close()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as stage:
        _on_ending(lambda number: sys.exit(128 + number))
        client = stage.enter_context(staged_demo())
        _on_ending(clear_away_and_die)
        if serve:
            serve(client, BANNER)
        else:
            from agent_view.demo.guide import GuidedDashboard

            dashboard = GuidedDashboard(client, banner=BANNER)
            stage.callback(dashboard.page.stop)  # first, or a browser's next call would start the supervisor again
            dashboard.show()
        _on_ending(lambda _: None)  # it is being cleared away already


def _on_ending(act: Callable[[int], object]) -> None:
    def handle(number: int, _frame: object) -> None:
        for each in _ENDINGS:
            signal.signal(each, signal.SIG_IGN)  # a closing terminal may signal more than once
        act(number)

    for number in _ENDINGS:
        signal.signal(number, handle)

"""`agent-view demo`."""

import signal
import sys

from agent_view.demo.stage import staged_demo

BANNER = "Demo: the model is scripted and its costs are pretend. The rest is real."


def run_demo() -> None:
    from agent_view.tui.app import Dashboard

    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, _leave)
    with staged_demo() as client:
        Dashboard(client, banner=BANNER).run()


def _leave(number: int, _frame: object) -> None:
    """Unwind, so that the demo is cleared away. A closing terminal may signal more than once."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    sys.exit(128 + number)

"""What a host adds to a call, in round trips of a slow wire to a real sshd."""

import contextlib
import itertools
import socket
import threading

from benchmarks.figures import Figure
from benchmarks.rig import median_ms, rig
from tests.support.box import Box, Wire

DELAY = 0.02  # seconds, each way
RUNS = 15


@contextlib.contextmanager
def echo_over_wire():
    """Yields a function that makes one round trip."""
    with socket.create_server(("127.0.0.1", 0)) as server, contextlib.closing(Wire(server.getsockname()[1])) as wire:
        wire.delay = DELAY

        def echo():
            with server.accept()[0] as far:
                while far.send(far.recv(1)):
                    pass

        threading.Thread(target=echo, daemon=True).start()
        with socket.create_connection(("127.0.0.1", wire.port)) as near:
            yield lambda: (near.send(b"x"), near.recv(1))


def actions(project):
    """Each with what has to be done before it, untimed. A dispatched task waits for another, so nothing else runs."""
    numbers, (first,) = itertools.count(), project.client.tasks()
    finished = []

    def dispatch():
        project.start(project.job("finish"), after=first.id)

    def commit():
        project.commit({"mine.txt": f"{next(numbers)}\n"})

    def finish():
        finished.extend(project.finished([project.job("edit", next(numbers))]))

    return {
        "`Client.tasks`": (None, project.client.tasks),
        "`Client.run`": (None, dispatch),
        "`Client.run` straight after a commit, which it sends": (commit, dispatch),
        "`Client.merge`, until the work is in the checkout": (finish, lambda: project.client.merge(finished.pop())),
    }


def timed(prepare, action):
    if prepare:
        prepare()
    return median_ms(action, runs=1)[0]


def measure():
    with rig() as here, rig() as there, echo_over_wire() as round_trip, contextlib.closing(Box(there)) as box:
        there.client.stop_supervisor()
        for project in (here, there):
            project.commit_modules()
        box.add()
        there.finished([there.job("finish")])
        box.wire.delay = DELAY
        local, hosted = actions(here), actions(there)
        for name in local:
            runs = [(timed(*hosted[name]), timed(*local[name]), timed(None, round_trip)) for _ in range(RUNS)]
            far, near, trip = (sorted(times)[RUNS // 2] for times in zip(*runs, strict=True))
            goal = 3 if local[name][0] is None else None  # commits that cross are git's traffic, and no call's
            yield Figure(f"What a host adds to {name}, {near:.0f} ms here / a round trip", far - near, trip, "ms", goal)

"""What 10,000 past tasks cost the command line, against 100."""

import contextlib

from msgspec.structs import replace

from benchmarks.figures import Figure
from benchmarks.rig import median_ms, rig
from sessions.store import Store


def add_history(project, number):
    """Copies of a task that really ran and was discarded, each with its log and its folder."""
    task = project.client.discard(project.rest(project.start(project.job("read", 10))).id)
    events = project.client.events(task.id)
    project.client.stop_supervisor()
    with contextlib.closing(Store(project.client.home.database)) as store:
        for index in range(number):
            store.save(replace(task, id=f"past{index}", branch=f"agent/past{index}"), events)
            project.client.home.outputs(f"past{index}").mkdir(parents=True)


def listing(project):
    return lambda: project.cli("list", "--json")


def finding(project, text):
    return lambda: project.cli("find", text)


def cold_start(project):
    return lambda: (project.client.stop_supervisor(), project.cli("list", "--json"))


def measure():
    with rig() as few, rig() as many:
        add_history(few, 100)
        add_history(many, 10_000)
        (first,) = median_ms(finding(many, "lines.txt"), runs=1)
        starts = median_ms(cold_start(many), cold_start(few), runs=7)
        long, short = median_ms(listing(many), listing(few))
        rare, common, least = median_ms(finding(many, "past9999"), finding(many, "e"), finding(few, "past99"))
    return [
        Figure("`list --json` with 10,000 past tasks / with 100", long, short, "ms", 1.5),
        Figure("Start with 10,000 past tasks / with 100", *starts, "ms", 1.5),
        Figure("`find` one of 10,000 past tasks / one of 100", rare, least, "ms", 2),
        Figure("`find` a letter that all 10,000 have / one of 100", common, least, "ms", 2),
        Figure(
            "The first `find`, which starts the supervisor and indexes all 10,000 / one of 100",
            first,
            least,
            "ms",
            None,
        ),
    ]

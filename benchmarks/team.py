"""How close a large team comes to the time that its model alone would take."""

import time

from benchmarks.fast_model import LAYERS, TEAM_DELAY
from benchmarks.figures import Figure
from benchmarks.rig import rig

PARTS = 50
# The lead delegates, a part of each layer edits and finishes, and the lead finishes. Its call to wait overlaps these.
CRITICAL_REQUESTS = 1 + 2 * LAYERS + 1
LEADS_REQUESTS = 3


def measure():
    with rig() as project:
        project.commit_modules()
        job, started = project.job("lead", PARTS), time.perf_counter()
        lead = project.rest(project.start(job, lead=True))
        seconds = time.perf_counter() - started
        assert (lead.team.progress, lead.diff.files) == ((PARTS, PARTS), PARTS)
        requests = len(project.arrivals(job))
    path = CRITICAL_REQUESTS * TEAM_DELAY
    return [
        Figure(f"A lead with {PARTS} parts in {LAYERS} layers / its critical path", seconds, path, "s", 1.5),
        Figure("Its own requests / delegate, wait and finish", requests, LEADS_REQUESTS, "requests", 1),
    ]

"""A 5,000-step task on an 8,000-token window, with the supervisor killed ten times on the way."""

import statistics
import time

from benchmarks.figures import Figure
from benchmarks.rig import megabytes, rig
from benchmarks.steps import gaps_ms
from sessions.events import Compacted

STEPS = 5000
KILLS = range(700, 4700, 400)
ITEMS = tuple(f"Part {number}" for number in range(1, STEPS // 100 + 1))


def measure():
    with rig() as project:
        project.env["AGENT_VIEW_CONTEXT_WINDOW"] = "8000"
        job = project.job("long", STEPS)
        task = project.start(job, items=ITEMS, max_steps=2 * STEPS)
        project.client.set_notes(task.id, "A note from the start")
        memory = []
        for step in (500, *KILLS, STEPS - 50):
            while (task := project.client.task(task.id)).steps < step:
                assert task.active, task
                time.sleep(0.05)
            if step in KILLS:
                project.kill_supervisor()
            else:
                memory.append(megabytes([project.supervisor]))
        goal = project.rest(task).goal
        assert [(item.text, item.status) for item in goal.items] == [(text, "done") for text in ITEMS]
        assert (goal.objective, goal.notes) == (job.prompt, "A note from the start")
        assert len(project.events(task, Compacted)) > 50
        gaps = gaps_ms(project.arrivals(job))
    early, late = (statistics.mean(gaps[end - 200 : end]) for end in (600, STEPS))
    return [
        Figure("A step near 5,000, after ten kills / near 500", late, early, "ms", 1.5),
        Figure("The supervisor's memory then / at step 500", memory[1], memory[0], "MB", 1.5),
    ]

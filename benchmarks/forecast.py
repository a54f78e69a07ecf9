"""How the CPU that the conflict forecast takes grows with the number of tasks."""

import resource
import statistics
from functools import partial

from benchmarks.figures import Figure
from benchmarks.rig import cpu_with_children, rig
from sessions.workspace.git.gateway import Git
from sessions.workspace.merging.forecast import Forecaster

FEW, MANY = 20, 200
MOVES = 6
KINDS = {"edit": "separate files", "import": "all in one list of imports", "log": "all at odds in a changelog"}


def measure():
    for kind, files in KINDS.items():
        few, many = _costs(kind, FEW), _costs(kind, MANY)
        for event in few:
            yield Figure(f"CPU {event}, {files}: {MANY} tasks / {FEW}", many[event], few[event], "ms", 12)


def _costs(kind, size):
    with rig() as project:
        project.client.discard(project.client.tasks()[0].id)
        project.commit_modules()
        imports = "".join(f"import m{number}\nimport n{number}\n" for number in range(MANY))
        project.commit({"imports.py": imports, "CHANGES.md": "# Changes\n"})
        project.await_quiet()
        arrival = _cpu_ms(project, lambda: project.finished([project.job(kind, number) for number in range(size)]))
        assert {len(task.conflicts) for task in project.client.tasks()} == {size - 1 if kind == "log" else 0}
        return {
            "as tasks arrive and finish": arrival,
            "when the target moves": statistics.mean(_move(project, number) for number in range(MOVES)),
            "for a forecast from nothing": statistics.median(_from_nothing(project) for _ in range(5)),
        }


def _move(project, number):
    """Each commit conflicts with one more task."""
    cost = _cpu_ms(project, partial(project.commit, {f"src/0/{number}.py": "clash = True\n"}))
    at_odds = [task for task in project.client.tasks() if any(one.other == "main" for one in task.conflicts)]
    assert len(at_odds) == number + 1
    return cost


def _cpu_ms(project, action):
    """Of the supervisor and all that it starts, until it is quiet again."""
    supervisor = project.supervisor
    before = cpu_with_children(supervisor)
    action()
    project.await_quiet()
    return 1000 * (cpu_with_children(supervisor) - before)


def _from_nothing(project):
    """As after a restart, but in this process, so that the cost of starting does not flatter the ratio."""
    tasks, before = project.client.tasks(), _own_cpu_ms()
    Forecaster(tasks[0].git_dir).forecasts(Git(project.repo, project.env), tasks)
    return _own_cpu_ms() - before


def _own_cpu_ms():
    return 1000 * sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

"""What landing many tasks costs: runs of the check, and time beside plain git."""

import statistics
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.rig import rig

BATCH = 20
BAD_PLACES = (0, 1, 9, 12, 19)
RUNS = 3


def measure():
    worst = max(_runs_of_the_check(place) for place in BAD_PLACES)
    return [
        Figure(f"Runs of the check, {BATCH} good tasks / one run", _runs_of_the_check(None), 1, "runs", 2),
        Figure(f"Runs of the check, {BATCH} tasks with one bad, at worst / one run", worst, 1, "runs", 9),
        *_times(20),
        *_times(100),
    ]


def _runs_of_the_check(bad):
    """The bad task passes alone, and fails on what the target has gained since it started."""
    with rig() as project:
        project.commit_modules()
        count = project.folder / "count"
        broken = "false" if bad is None else f"test -e later.txt && grep -q changed src/0/{bad}.py"
        ids = project.finished(_edits(project, BATCH), check=f"printf x >> {count}; ! {{ {broken}; }}")
        project.commit({"later.txt": "The target has moved on.\n"})
        project.await_quiet()
        count.write_text("")
        results = project.client.merge(*ids)
        assert [place for place, result in enumerate(results) if result.refusal] == ([] if bad is None else [bad])
        return len(count.read_text())


def _times(size):
    floors, commands, tidied, calls = [], [], [], []
    for _ in range(RUNS):
        floor, command, tidy = _land(size, lambda project, ids: project.cli("merge", *ids))
        other_floor, call, _ = _land(size, lambda project, ids: project.client.merge(*ids))
        floors += [floor, other_floor]
        commands.append(command), tidied.append(tidy), calls.append(call)
    floor, command, tidy, call = map(statistics.median, (floors, commands, tidied, calls))
    return [
        Figure(f"{size} tasks, until `agent-view merge` returns / plain git", command, floor, "ms", 4),
        Figure(f"{size} tasks, until `Client.merge` returns / plain git", call, floor, "ms", None),
        Figure(f"{size} tasks, until their worktrees and branches are gone / plain git", tidy, floor, "ms", None),
    ]


def _land(size, merge):
    """Milliseconds that plain git takes, then until `merge` returns, and until all is tidied away."""
    with rig() as project:
        project.commit_modules()
        ids = project.finished(_edits(project, size))
        tasks = [task for task in project.client.tasks() if task.id in ids]
        project.await_quiet()
        floor, tree = _plain_git(project, tasks)
        tip, started = project.git("rev-parse", "main"), time.perf_counter()
        merge(project, ids)
        returned = time.perf_counter()
        assert project.git("rev-list", "--count", f"{tip}..main") == str(size)
        assert project.git("rev-parse", "main^{tree}") == tree
        while any(Path(task.worktree).exists() for task in tasks) or _branches_left(project, tasks):
            time.sleep(0.02)
        return floor, 1000 * (returned - started), 1000 * (time.perf_counter() - started)


def _plain_git(project, tasks):
    """In a clone that has the same branches, and no supervisor. Returns the time and the tree that it comes to."""
    copy = project.folder / "copy"
    project.git("clone", "--quiet", "--config=user.name=T", "--config=user.email=t@example.invalid", ".", str(copy))
    time.sleep(1)  # git reads files again and again for as long as they are as new as its index
    project.git("update-index", "--really-refresh", "--force-write-index", cwd=copy)
    started = time.perf_counter()
    for task in tasks:
        project.git("merge", "--quiet", "--squash", f"origin/{task.branch}", cwd=copy)
        project.git("commit", "--quiet", "-m", task.title, cwd=copy)
    return 1000 * (time.perf_counter() - started), project.git("rev-parse", "HEAD^{tree}", cwd=copy)


def _branches_left(project, tasks):
    return project.git("branch", "--list", *(task.branch for task in tasks))


def _edits(project, size):
    return [project.job("edit", number) for number in range(size)]

"""Many tasks are landed with one key, watched, called off and taken back."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from agent_view import batches
from sessions.client import Options
from sessions.task import BatchPlace, MergeOrder
from tests.supervisor.merging.helpers import Gate, in_background
from tests.support.dashboard import dashboard
from tests.support.scripts import finish, write


def finished(project, names, **options):
    """A task for each name, which is its title and its file."""
    tasks = [project.start(project.model.script(write(name), finish()), **options) for name in names]
    return [project.client.rename(project.rest(task).id, name) for task, name in zip(tasks, names, strict=True)]


def landed(project):
    return project.git("log", "--reverse", "--format=", "--name-only", "--diff-filter=A", "--", "t?").split()


def toasts(user):
    return [toast.message for toast in user.app._notifications]


async def test_one_key_lands_all_that_is_ready_and_names_who_broke_the_batch(project):
    gate, tip = Gate(project), project.git("rev-parse", "main")
    check = f"test -e t5 || {{ {gate.line}; }}; ! {{ test -e t0 && test -e t3; }}"
    finished(project, [f"t{number}" for number in range(6)], check=check)
    finished(project, ["unproven"])
    gate.shut()
    async with dashboard(project, size=(80, 24)) as user:
        await user.sees("A Land all")
        await user.press("A")
        await user.sees("6 tasks → main · 6 verified", "left out: 1 claimed", "6 ✓ t5")
        await user.press("y")
        await user.sees(
            "Landing 6 on main · the batch failed · checking the first 3: test", "MERGING 6", "● t2", "◌ t3"
        )
        listed = project.cli("list")
        assert "the batch failed · checking the first 3" in listed.stderr and "4 of 6: waiting" in listed.stdout
        gate.open()
        await user.is_told("Merged 5 of 6 tasks. Press u to undo.\n✗ “t3”: It broke the batch.")
        assert len(toasts(user)) == 1
        await user.sees("NEEDS YOU 1", "refused · broke the batch")
        await user.no_longer_sees("Landing")
        assert landed(project) == ["t0", "t1", "t2", "t4", "t5"]
        await user.press("u")
        await user.is_told("Unmerged 5 tasks.")
    assert project.git("rev-parse", "main") == tip


async def test_marked_tasks_land_in_the_order_marked_and_can_go_one_by_one(project):
    runs = project.folder / "runs"
    finished(project, ["t0", "t1", "t2"], check=f"echo t? >> {runs}")
    runs.write_text("")
    async with dashboard(project) as user:
        await user.press("G", "space", "home", "space", "space")
        await user.sees("1 t2", "2 t0", "3 t1")
        await user.press("A")
        await user.sees("1. t2", "As a batch · checked together")
        await user.press("o")
        await user.sees("every commit is checked")
        await user.press("y")
        await user.is_told("Merged 3 tasks.")
    assert landed(project) == ["t2", "t0", "t1"]
    assert {"t0 t2", "t0 t1 t2"} <= set(runs.read_text().splitlines())


@pytest.mark.parametrize("keys, left", [(["S"], []), (["space", "space", "s"], ["t2"])])
async def test_merges_are_called_off_together(project, keys, left):
    gate = Gate(project)
    tasks = finished(project, ["t0", "t1", "t2"], check=gate.line)
    project.commit({"later": "so that even one task is checked\n"})
    gate.shut()
    async with dashboard(project) as user:
        merge = in_background(project.client.merge, *(task.id for task in tasks))
        await user.sees("checking all 3", "S Call off")
        await user.press("x")
        await user.sees("It is being merged. That will be called off.")
        await user.press("escape", "c")
        await user.sees("Continue, and call off its merge")
        await user.press("escape", *keys)
        await user.is_told(f"Called off {3 - len(left)} merges.")
        gate.open()
        await user.until(merge.done)
    assert landed(project) == left


async def test_the_preview_finds_obstacles_that_the_forecast_cannot_and_adds_the_unready(project):
    finished(project, [f"t{number}" for number in range(5)])
    project.write({"t4": "the user's own\n"})
    async with dashboard(project) as user:
        await user.press("A")
        await user.sees("No task is ready", "5 claimed")
        await user.press("y", "a")
        await user.sees("Merge 5 tasks", "1 of these cannot land yet", "5 ⚠ t4")
        await user.press("y")
        await user.is_told("Merged 4 of 5 tasks.")
        project.write({"t2": "edited since\n"})
        await user.press("u")
        await user.is_told("Unmerged 1 of 4 tasks.")
        await user.press("u")
        await user.is_told("Unmerged 2 tasks.")
    assert sorted(path.name for path in project.repo.glob("t?")) == ["t2", "t4"]
    assert project.read("t2") == "edited since\n"


async def test_an_open_preview_follows_its_tasks(project):
    tasks = finished(project, [f"t{number}" for number in range(5)], check="true")
    async with dashboard(project) as user:
        await user.press("A")
        await user.sees("5 verified")
        Path(tasks[4].worktree, "t0").write_text("by hand\n")
        project.client.task(tasks[4].id)
        await user.sees("4 verified · 1 claimed", "5. Will conflict with “t0” in t0")


async def test_rival_attempts_are_not_landed_together(project):
    script = project.model.script(lambda seen: finish() if seen.results else write("t0"))
    attempts = project.client.dispatch(script.prompt, Options(attempts=2, permissions="full", check="true"))
    project.client.wait(*(task.id for task in attempts))
    async with dashboard(project) as user:
        await user.press("A")
        await user.is_told("Left out 2 attempts")
        assert user.app.screen is user.app.main


def test_every_stage_of_a_batch_has_words(project):
    (done,) = finished(project, ["t0"])

    def summary(*stages, bisecting=False, doing="Waiting to merge"):
        places = (
            stage and BatchPlace(number=number, size=len(stages), stage=stage, bisecting=bisecting)
            for number, stage in enumerate(stages, 1)
        )
        tasks = [replace(done, merging=MergeOrder(into="main"), batch=place, activity=doing) for place in places]
        return " · ".join(batches.summaries(tasks)[0][1:])

    assert summary(None, None) == ""
    assert summary(None, doing="Checking: make") == "checking: make"
    assert summary("passed", "passed", doing="Running hooks") == "committing all 2: Running hooks"
    assert summary("passed", "waiting", bisecting=True) == "the batch failed · committing the first"
    assert summary("waiting", "waiting", bisecting=True) == "the batch failed · checking main alone"


async def test_a_task_lands_on_anothers_branch_before_that_one_lands(project):
    (outer,) = finished(project, ["t0"], check="true")
    finished(project, ["t1"], check="true", base=outer.branch)
    async with dashboard(project) as user:
        await user.sees("A Land all")
        await user.press("A", "y")
        await user.is_told("Merged 2 tasks.")
    assert landed(project) == ["t0", "t1"]

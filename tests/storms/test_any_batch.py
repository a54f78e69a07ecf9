"""Batches of any make-up, with anything happening during their check."""

import contextlib
import itertools
import random
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from sessions.errors import DisconnectedError
from tests.supervisor.merging.helpers import Gate, files_in, in_background, many, merge_all
from tests.support.project import Project, eventually

pytestmark = pytest.mark.storms
# Oil and water fail the check together. Two of "shared" conflict.
KINDS = st.lists(st.sampled_from(["plain", "plain", "oil", "water", "shared"]), min_size=1, max_size=4)
SEEDS = st.integers(0, 1000)
MEANWHILE = ("nothing", "stop", "discard", "rename", "commit", "switch", "kill")


class Queue(RuleBasedStateMachine):
    def __init__(self, project, seen, interruptions):
        super().__init__()
        self.project, self.client, self.seen = project, project.client, seen
        self.interruptions = interruptions
        self.gate, self.numbers, self.files = Gate(project), itertools.count(), {}

    def tasks(self, *states):
        return [task for task in map(self.client.task, self.files) if task.state in states]

    @initialize(kinds=KINDS, seed=SEEDS)
    def begin(self, kinds, seed):
        self.dispatch([*kinds, "oil", "water", "shared", "shared"])
        self.merge(seed, "squash", one_by_one=False)

    @rule(kinds=KINDS)
    def dispatch(self, kinds):
        present = " ".join(self.on_main())
        rival = {"oil": "water", "water": "oil"}
        names = [f"{'plain' if rival.get(kind, '?') in present else kind}-{next(self.numbers)}" for kind in kinds]
        changes = [{name: "x\n"} | ({"one.txt": f"{name}\n"} if "shared" in name else {}) for name in names]
        check = f"{self.gate.line}; ! {{ ls oil-* && ls water-*; }}"
        self.files |= {
            task.id: name for task, name in zip(many(self.project, changes, check=check), names, strict=True)
        }

    @rule(
        seed=SEEDS,
        strategy=st.sampled_from(["squash", "merge", "rebase"]),
        one_by_one=st.sampled_from([False, False, True]),
    )
    def merge(self, seed, strategy, one_by_one):
        if not (tasks := self.tasks("done")):
            return
        random.Random(seed).shuffle(tasks)
        own = {task.id: files_in(task.worktree) for task in tasks}
        self.gate.shut()
        merge = in_background(merge_all, self.project, tasks, strategy=strategy, one_by_one=one_by_one)
        eventually(lambda: merge.done() or self.gate.is_reached)
        called_off = None if merge.done() else self.interrupt(next(self.interruptions), seed)
        self.gate.open()
        with contextlib.suppress(DisconnectedError):
            self.seen.update(refusal.partition(" ")[2][:9] for refusal in merge.result(120) if refusal)
        eventually(lambda: not any(task.merging for task in self.tasks("done")))
        self.project.git("switch", "--quiet", "main")
        assert called_off not in [task.id for task in self.tasks("merged")]
        for task in self.tasks("done"):
            assert files_in(task.worktree) == own[task.id]
            assert task.id == called_off or task.failed_at_merge or "shared" in self.files[task.id]

    def interrupt(self, how, seed):
        """Returns the task whose merge this called off."""
        self.seen.add(how)
        task = random.Random(seed).choice([task for task in self.tasks("done") if task.merging])
        if how in ("stop", "discard"):
            return getattr(self.client, how)(task.id).id
        if how == "rename":
            self.client.rename(task.id, f"Title {next(self.numbers)}")
        elif how == "commit":
            self.project.commit({"two.txt": f"{next(self.numbers)}\n"})
        elif how == "switch":
            self.project.git("switch", "--quiet", "--detach")
        elif how == "kill":
            self.project.kill_supervisor()
        return None

    @rule(seed=SEEDS)
    def unmerge(self, seed):
        if tasks := [task for task in self.tasks("merged") if "shared" not in self.files[task.id]]:
            self.client.unmerge(random.Random(seed).choice(tasks).id)

    def on_main(self, commit="main"):
        return self.project.git("ls-tree", "--name-only", commit).split()

    @invariant()
    def each_task_has_landed_whole_or_not_at_all(self):
        merged = self.tasks("merged")
        assert {name for name in self.on_main() if "-" in name} == {self.files[task.id] for task in merged}
        for task in merged:
            changed = self.project.git("diff", "--name-only", task.landed.before, task.landed.after).split()
            assert set(changed) - {"one.txt"} == {self.files[task.id]}
        eventually(lambda: not any(Path(task.worktree).exists() for task in merged))
        assert self.project.git("status", "--porcelain") == ""

    @invariant()
    def the_target_has_never_been_at_a_tree_that_fails(self):
        for commit in self.project.git("reflog", "--format=%H", "main").split():
            assert not {"oil", "water"} <= {name.partition("-")[0] for name in self.on_main(commit)}


def test_any_batch_lands_whole_tasks_on_trees_that_pass(lone, tmp_path_factory):
    seen, interruptions = set(), itertools.cycle(MEANWHILE)
    quick = {"max_examples": 8, "stateful_step_count": 6, "phases": [Phase.generate]}
    run_state_machine_as_test(
        lambda: Queue(Project(tmp_path_factory.mktemp("queue"), lone.home, lone.model), seen, interruptions),
        settings=settings(suppress_health_check=list(HealthCheck), **quick),
    )
    assert seen >= {*MEANWHILE, "broke the", "conflicts"}

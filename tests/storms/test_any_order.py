"""Every command in any order, against a real supervisor and a real repository."""

import itertools
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from sessions import lifecycle
from sessions.client import Client
from sessions.errors import AgentViewError
from tests.supervisor.merging.helpers import many
from tests.support.project import Project, eventually
from tests.support.reviews import reviewer, submit
from tests.support.scripts import Turn, ask, finish, shell, together, use, write

pytestmark = pytest.mark.storms
SECRET = "DEPLOY_TOKEN"
ENDINGS = ("finish", "finish", "ask", "approval", "fail")


class Life(RuleBasedStateMachine):
    def __init__(self, project, seen):
        super().__init__()
        self.project, self.client, self.seen = project, project.client, seen
        self.ending, self.names = "finish", itertools.count()
        self.id, self.blocker = project.start(project.model.script(self.turn), permissions="ask", check="true").id, None

    def turn(self, seen):
        ending, self.ending = self.ending, "finish"
        if ending != "finish":
            return {"ask": ask(), "approval": shell("sh -c true"), "fail": Turn(status=400, error="Refused")}[ending]
        items = [item.id for item in self.client.task(self.id).goal.open_items]
        return together(write(f"work-{next(self.names)}.txt"), use("goal_update", done=items), finish())

    @property
    def task(self):
        if not self.blocker:
            self.client.wait(self.id, timeout=120)
        return self.client.task(self.id)

    def take(self, action, call, *also_refused_for):
        """The supervisor refuses just when the life cycle does, and then changes nothing."""
        before = self.task
        found = lifecycle.obstacle(before, action)
        self.seen.add((action, before.state))
        try:
            call()
        except AgentViewError as error:
            assert re.search("|".join([*also_refused_for, re.escape(found.fact) if found else "^$"]), str(error))
            assert self.task.state == before.state
        else:
            assert not found or found.already_so, (action, before)

    def merge(self, *ahead):
        if refusal := self.client.merge(*ahead, self.id)[-1].refusal:
            raise AgentViewError(refusal)

    @rule(ending=st.sampled_from(ENDINGS), message=st.sampled_from(["", "More"]))
    def continue_(self, ending, message):
        self.ending = ending
        self.take("continue", lambda: self.client.continue_(self.id, message), "waits for a decision")

    @rule(how=st.sampled_from(["approve", "deny"]))
    def decide(self, how):
        self.take("decide", lambda: getattr(self.client, how)(self.id))

    @rule()
    def review_and_stop(self):
        self.take("review", lambda: self.client.review(self.id), "nothing to review")
        self.take("stop", lambda: self.client.stop(self.id))

    @rule()
    def add_or_tick_an_item(self):
        if items := self.task.goal.open_items:
            self.take("edit_goal", lambda: self.client.change_item(self.id, items[0].id, status="done"))
        else:
            self.take("edit_goal", lambda: self.client.add_item(self.id, "One more thing"))

    @rule()
    def land(self):
        """In a batch, whenever there is a place for another task to run in."""
        others = [] if self.blocker else many(self.project, [f"other-{next(self.names)}.txt"], check="true")
        self.take("merge", lambda: self.merge(*(other.id for other in others)), "changed no files")
        assert all(self.client.task(other.id).state == "merged" for other in others)

    @rule(action=st.sampled_from(["unmerge", "discard", "restore"]))
    def go_back_and_forth(self, action):
        self.take(action, lambda: getattr(self.client, action)(self.id))

    @rule(action=st.sampled_from(["check", "setup", "publish", "save_skill"]))
    def use_its_work(self, action):
        self.take(action, lambda: getattr(self.client, action)(self.id), "no setup", "no remote", "already exists")

    @rule()
    def rewind(self):
        numbers = [point.number for point in self.client.checkpoints(self.id)] or [1]
        self.take("rewind", lambda: self.client.rewind(self.id, numbers[len(numbers) // 2]))

    @rule(action=st.sampled_from(["fork", "retry"]))
    def branch_out(self, action):
        self.take(action, lambda: getattr(self.client, action)(self.id))
        for other in self.client.tasks():
            if other.id not in (self.id, self.blocker):
                self.client.discard(other.id)

    @rule()
    def take_or_free_the_only_place(self):
        """While another task has it, this one stays queued."""
        if self.blocker:
            self.client.discard(self.blocker)
            self.blocker = None
        elif not self.task.active:
            self.blocker = self.project.start(self.project.model.script(Turn("...", fault="mute"))).id
            eventually(lambda: self.client.task(self.blocker).state == "running")

    @rule()
    def restart(self):
        if self.task.state != "queued":
            self.project.kill_supervisor()

    @rule()
    def continue_from_a_shell_without_its_secret(self):
        if self.task.state not in ("queued", "needs_input"):
            self.project.kill_supervisor()
            bare = Client(
                self.project.repo, {name: value for name, value in self.project.env.items() if name != SECRET}
            )
            bare.tasks()
            self.take("continue", lambda: bare.continue_(self.id, "More"))
            if not self.blocker:
                bare.wait(self.id, timeout=120)

    @invariant()
    def its_state_is_true(self):
        task = self.task
        assert (task.state == "needs_input") == bool(task.pending)
        assert task.state != "failed" or "Refused" in task.error
        assert task.state != "done" or not (task.goal.open_items or task.waiting or task.landed or task.missing)
        assert Path(task.worktree).is_dir() == bool(task.tree and not (task.closed or task.landed))
        assert (task.state != "merged" or task.landed) and not task.merging
        if task.landed:
            assert task.landed.after in self.project.git("rev-list", "main")
        assert self.project.git("status", "--porcelain", "--untracked-files=no") == ""

    def teardown(self):
        """There is a way out: wherever it stands, the task can finish more work and land it."""
        if self.blocker:
            self.take_or_free_the_only_place()
        self.ending = "finish"
        if self.task.state == "discarded":
            self.client.restore(self.id)
        self.client.stop(self.id)
        self.client.continue_(self.id, "Finish it")
        assert self.task.state == "done"
        self.merge()
        assert self.task.state == "merged"


def test_any_order_of_commands_leaves_a_true_state_and_a_way_out(lone, tmp_path_factory):
    seen = set()
    reviewer(lone, submit())

    def life():
        project = Project(tmp_path_factory.mktemp("life"), lone.home, lone.model)
        project.env |= {"AGENT_VIEW_MAX_RUNNING": "1", SECRET: "private"}
        return Life(project, seen)

    quick = {"max_examples": 12, "stateful_step_count": 25, "phases": [Phase.generate]}
    run_state_machine_as_test(life, settings=settings(suppress_health_check=list(HealthCheck), **quick))
    assert {state for _, state in seen} >= {"queued", "needs_input", "done", "stopped", "failed", "merged", "discarded"}
    untried = {"try", "change_check", "open", "land", "auto_merge"}
    assert {action for action, _ in seen} == set(lifecycle.Action.__args__) - untried

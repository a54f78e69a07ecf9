"""Whatever is done in whatever order: no one's writing is lost, and the user's uncommitted files never change."""

import contextlib
import itertools
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from sessions.errors import AgentViewError
from tests.supervisor.merging.helpers import files_in, picture, wrote
from tests.support.project import Project

paths = st.sampled_from(["one.txt", "two.txt", "new.txt", "deep/a.txt", "deep/b.txt"])


@dataclass
class Work:
    id: str
    written: dict = field(default_factory=dict)
    state: str = "done"


class History(RuleBasedStateMachine):
    tasks = Bundle("tasks")

    def __init__(self, project):
        super().__init__()
        self.project, self.client = project, project.client
        self.texts = (f"text {number}\n" for number in itertools.count())
        self.works, self.commits = [], []
        self.uncommitted, self.staged = {}, {}

    @initialize(target=tasks, path=paths)
    def begin(self, path):
        return self.dispatch(path, checked=True)

    @rule(target=tasks, path=paths, checked=st.booleans())
    def dispatch(self, path, checked):
        written = {path: next(self.texts)}
        self.works.append(Work(wrote(self.project, written, check="true" if checked else None).id, written))
        return self.works[-1]

    @rule(work=tasks, path=paths | st.just(".env"))
    def edit(self, work, path):
        if work.state == "done":
            file = Path(self.client.task(work.id).worktree, path)
            file.parent.mkdir(exist_ok=True)
            work.written[path] = next(self.texts)
            file.write_text(work.written[path])

    @rule(path=paths)
    def commit_on_the_target(self, path):
        self.commits.append(self.project.commit({path: next(self.texts)}))
        self.uncommitted.pop(path, None)
        self.staged.pop(path, None)

    @rule(path=paths, stage=st.booleans())
    def dirty_the_checkout(self, path, stage):
        self.uncommitted[path] = next(self.texts)
        self.project.write({path: self.uncommitted[path]})
        if stage:
            self.project.git("add", path)
            self.staged[path] = self.uncommitted[path]

    @rule(work=tasks, strategy=st.sampled_from(["squash", "merge", "rebase"]))
    def merge(self, work, strategy):
        before = picture(self.project)
        (result,) = self.client.merge(work.id, strategy=strategy)
        if result.refusal:
            assert work.state != "done" or "conflicts with" in result.refusal or "uncommitted" in result.refusal
            assert picture(self.project) == before
        else:
            work.state = "merged"
            assert all(self.project.read(path) == text for path, text in work.written.items() if path != ".env")

    @rule(work=tasks)
    def unmerge(self, work):
        with self.changing(work, "done"):
            self.client.unmerge(work.id)
            assert not {text.encode() for text in work.written.values()} & set(files_in(self.project.repo).values())

    @rule(work=tasks)
    def discard(self, work):
        with self.changing(work, "discarded"):
            self.client.discard(work.id)

    @rule(work=tasks)
    def restore(self, work):
        with self.changing(work, "done"):
            self.client.restore(work.id)

    @contextlib.contextmanager
    def changing(self, work, state):
        before = picture(self.project)
        try:
            yield
        except AgentViewError:
            assert picture(self.project) == before
        else:
            work.state = state

    @invariant()
    def the_users_uncommitted_files_are_as_they_left_them(self):
        assert {path: self.project.read(path) for path in self.uncommitted} == self.uncommitted
        assert {path: self.project.git("show", f":{path}") + "\n" for path in self.staged} == self.staged
        status = self.project.git("status", "--porcelain", "--untracked-files=all", "--ignored")
        assert {line[3:] for line in status.splitlines()} == set(self.uncommitted)

    @invariant()
    def the_users_commits_are_all_there(self):
        assert set(self.commits) <= set(self.project.git("rev-list", "main").split())

    @invariant()
    def open_tasks_have_all_their_files(self):
        for work in self.works:
            task = self.client.task(work.id)
            assert task.state == work.state
            if work.state == "done":
                assert {path: Path(task.worktree, path).read_text() for path in work.written} == work.written

    def teardown(self):
        """Even after git has dropped all that it may, what closed tasks wrote can be had back."""
        for work in self.works:
            if work.state == "done":
                self.discard(work)
        self.project.git("reflog", "expire", "--expire=now", "--all")
        self.project.git("gc", "--quiet", "--prune=now")
        for work in self.works:
            if work.state == "discarded":
                task = self.client.restore(work.id)
            else:
                task = self.client.fork(work.id)
                work.written.pop(".env", None)  # it waits in the trash for an unmerge
            assert {path: Path(task.worktree, path).read_text() for path in work.written} == work.written
            self.client.discard(task.id)


def test_any_history(project):
    numbers = itertools.count()

    def new_history():
        folder = project.folder / f"history-{next(numbers)}"
        folder.mkdir()
        return History(Project(folder, project.home, project.model))

    quick = settings(max_examples=8, stateful_step_count=20, phases=[Phase.generate], suppress_health_check=HealthCheck)
    run_state_machine_as_test(new_history, settings=quick)

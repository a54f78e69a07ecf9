"""Whatever is done in whatever order: no one's writing is lost, and the user's uncommitted files never change."""

import contextlib
import itertools
import random
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from sessions.errors import AgentViewError
from tests.supervisor.merging.helpers import files_in, picture, wrote

pytestmark = pytest.mark.storms
PATHS = ["one.txt", "two.txt", "new.txt", "deep/a.txt", "deep/b.txt", "deep/er/c.txt", "other/d.txt", "e.txt"]


def checkout_of(project):
    """Less the list of worktrees: to keep a task's commits, a merge commits its edits even if it is then refused."""
    (*listings, _), files = picture(project)
    return listings, files


@dataclass
class Work:
    id: str
    written: dict = field(default_factory=dict)
    state: str = "done"


class History:
    def __init__(self, project, chance):
        self.project, self.client, self.chance = project, project.client, chance
        self.texts = (f"text {number}\n" for number in itertools.count())
        self.works, self.commits = [], []
        self.uncommitted, self.staged = {}, {}

    def pick(self, state):
        """If there is none in that state, any, so that the step is refused."""
        return self.chance.choice([work for work in self.works if work.state == state] or self.works)

    def dispatch(self):
        written, check = {self.chance.choice(PATHS): next(self.texts)}, self.chance.choice(["true", None])
        self.works.append(Work(wrote(self.project, written, check=check).id, written))

    def edit(self):
        work, path = self.pick("done"), self.chance.choice([*PATHS, ".env"])
        if work.state == "done":
            file = Path(self.client.task(work.id).worktree, path)
            file.parent.mkdir(exist_ok=True)
            work.written[path] = next(self.texts)
            file.write_text(work.written[path])

    def commit_on_the_target(self):
        path = self.chance.choice(PATHS)
        self.commits.append(self.project.commit({path: next(self.texts)}))
        self.uncommitted.pop(path, None)
        self.staged.pop(path, None)

    def dirty_the_checkout(self):
        path, stage = self.chance.choice(PATHS), self.chance.choice([False, True])
        self.uncommitted[path] = next(self.texts)
        self.project.write({path: self.uncommitted[path]})
        if stage:
            self.project.git("add", path)
            self.staged[path] = self.uncommitted[path]

    def merge(self):
        work, strategy = self.pick("done"), self.chance.choice(["squash", "merge", "rebase"])
        before = checkout_of(self.project)
        (result,) = self.client.merge(work.id, strategy=strategy)
        if result.refusal:
            assert work.state != "done" or "conflicts with" in result.refusal or "uncommitted" in result.refusal
            assert checkout_of(self.project) == before
        else:
            work.state = "merged"
            assert all(self.project.read(path) == text for path, text in work.written.items() if path != ".env")

    def unmerge(self):
        with self.changing(work := self.pick("merged"), "done"):
            self.client.unmerge(work.id)
            assert not {text.encode() for text in work.written.values()} & set(files_in(self.project.repo).values())

    def discard(self):
        with self.changing(work := self.pick("done"), "discarded"):
            self.client.discard(work.id)

    def restore(self):
        with self.changing(work := self.pick("discarded"), "done"):
            self.client.restore(work.id)

    @contextlib.contextmanager
    def changing(self, work, state):
        before = checkout_of(self.project)
        try:
            yield
        except AgentViewError:
            assert checkout_of(self.project) == before
        else:
            work.state = state

    def the_users_uncommitted_files_are_as_they_left_them(self):
        assert {path: self.project.read(path) for path in self.uncommitted} == self.uncommitted
        assert {path: self.project.git("show", f":{path}") + "\n" for path in self.staged} == self.staged
        status = self.project.git("status", "--porcelain", "--untracked-files=all", "--ignored")
        assert {line[3:] for line in status.splitlines()} == set(self.uncommitted)

    def the_users_commits_are_all_there(self):
        assert set(self.commits) <= set(self.project.git("rev-list", "main").split())

    def open_tasks_have_all_their_files(self):
        for work in self.works:
            task = self.client.task(work.id)
            assert task.state == work.state
            if work.state == "done":
                assert {path: Path(task.worktree, path).read_text() for path in work.written} == work.written

    def nothing_is_lost(self):
        """Even after git has dropped all that it may, what closed tasks wrote can be had back."""
        for work in self.works:
            if work.state == "done":
                self.client.discard(work.id)
                work.state = "discarded"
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


@pytest.mark.parametrize("seed", range(2))
def test_a_history_with_every_kind_of_step(project, seed):
    history = History(project, chance := random.Random(seed))
    steps = [history.dispatch, history.discard, history.restore]
    steps += [history.edit, history.commit_on_the_target, history.dirty_the_checkout] * 2
    steps += [history.merge] * 5 + [history.unmerge] * 3
    for step in (history.dispatch, history.dispatch, *chance.sample(steps, len(steps))):
        step()
        history.the_users_uncommitted_files_are_as_they_left_them()
        history.the_users_commits_are_all_there()
        history.open_tasks_have_all_their_files()
    history.nothing_is_lost()

import re
import uuid

from tests.storms.stage import BROKEN, answered, has, tag_in
from tests.storms.users.user import ONCE, PATIENCE, User
from tests.support.project import eventually

TARGET = "stable"  # main has commits that are never pushed


class PullUser(User):
    """Publishes two tasks. One follows its pull request until that is merged, and the other's is closed."""

    COUNTS = ("pull requests merged", "pull requests closed", "failed checks", "remarks on GitHub")

    def __init__(self, stage, seed, github):
        super().__init__(stage, seed)
        self.github, self.target = github, f"{TARGET}-{seed}"
        self.project.git("branch", self.target)
        self.project.git("push", "--quiet", "origin", self.target)

    def round(self, number):
        script = self.stage.script(self.fixing)
        followed, unwanted = (self.own(self.start(each, base=self.target)) for each in (script, self.writer()))
        pull, path = self.publish(followed, follow=True), f"{script.tag}.txt"
        self.see_to(followed, path, pull, lambda text: pull.check(log=text), pull.comment)
        self.stage.count("failed checks")
        if number % 2:
            self.github.origin.commit(pull.branch, {f"{script.tag}.theirs": "A colleague's\n"})
        self.see_to(followed, path, pull, lambda text: pull.comment_on_line(path, 1, text))
        self.stage.count("remarks on GitHub", 2)
        self.end(followed, pull.merge, "merged")
        self.stage.count("pull requests merged")

        self.end(unwanted, self.publish(unwanted, follow=False).close, "discarded")
        self.stage.count("pull requests closed")
        for task in (followed, unwanted):
            assert len(self.pulls_of(task)) == 1

    def fixing(self, seen):
        """Adds a line for each thing that it is told to fix."""
        path = f"{tag_in(seen)}.txt"
        for fix in re.findall(r"> Please (fix-\w+)", seen.text):
            if not has(seen, f"Made {fix}"):
                return self.stage.command(f"grep -q {fix} {path} || echo {fix} >> {path}; echo Made {fix}")
        return self.stage.writing(seen, path)

    def pulls_of(self, task):
        return [pull for pull in self.github.pulls if pull.branch == task.branch]

    def publish(self, task, follow):
        self.rest(task)
        published = answered(self.client.publish, task.id, follow=follow)
        (pull,) = self.pulls_of(task)
        assert (published.url, published.note) == (pull.url, None)
        assert BROKEN not in self.github.origin.git("show", f"{pull.base}..{pull.branch}")
        return pull

    def see_to(self, task, path, pull, *ways_to_say):
        fixes = [f"fix-{uuid.uuid4().hex}" for _ in ways_to_say]
        with self.github.lock:
            for say, fix in zip(ways_to_say, fixes, strict=True):
                say(f"Please {fix}")
                self.stage.messages.append((task.id, fix, ONCE))

        def is_pushed():
            answered(self.client.sync)
            assert not (now := self.rest(task)).pull_request.attention, now.pull_request
            return set(fixes) <= set(self.github.origin.git("show", f"{pull.branch}:{path}").split())

        eventually(is_pushed, PATIENCE)
        assert self.github.origin.git("rev-parse", f"{pull.branch}^{{tree}}") == self.look(task).tree

    def end(self, task, ending, state):
        with self.github.lock:
            ending(delete_branch=self.chance.random() < 0.5)
        answered(self.client.sync)
        assert (now := self.look(task)).state == state, now
        self.reached(task, state)

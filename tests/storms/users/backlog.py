from sessions.client import Options
from tests.storms.stage import CHECK, answered
from tests.storms.users.user import User


class BacklogUser(User):
    """Starts a backlog, lands its tasks as one batch, which every other time one breaks, and takes one back."""

    COUNTS = ("backlog items", "broken batches", "tasks unmerged")

    def round(self, number):
        clash = number % 2 == 0
        tasks = self.start_backlog(clash)
        results = answered(self.client.merge, *(task.id for task in tasks))
        landed = [result.task for result in results if result.task.state == "merged"]
        refused = [result for result in results if result.task.state != "merged"]
        assert len(refused) == clash, [result.refusal for result in refused]
        for task in landed:
            self.reached(task, "merged")
        for result in refused:
            task = self.look(result.task)
            assert (task.failed_at_merge, task.ready) == (True, False), task
            self.discard(task)
            self.stage.count("broken batches")
        self.unmerge(task := self.chance.choice(landed))
        self.stage.count("tasks unmerged")
        self.chance.choice((self.merge, self.discard))(task)

    def start_backlog(self, clash):
        scripts = {f"{script.tag}.txt": script for script in (self.writer(), self.writer())}
        first = next(iter(scripts.values())).tag
        for path in (f"{first}.left", f"{first}.right" if clash else f"{first}.middle"):
            scripts[path] = self.stage.script(lambda seen, path=path: self.stage.writing(seen, path))
        file = self.project.folder / f"{first}.md"
        file.write_text("".join(f"- [ ] {script.prompt}\n" for script in scripts.values()))
        answered(self.client.batch, file, Options(check=CHECK, permissions="full"))
        assert not answered(self.client.batch, file).started
        self.stage.count("backlog items", len(scripts))
        return [self.own(self.rest(*self.started_for(script)), path) for path, script in scripts.items()]

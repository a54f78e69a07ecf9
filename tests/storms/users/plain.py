from tests.storms.users.user import User


class PlainUser(User):
    """Dispatches and steers a task, and then merges, discards and restores it."""

    COUNTS = ("tasks steered", "tasks restored")

    def round(self, number):
        task = self.start(self.writer())
        self.steer(task)
        assert self.rest(task).ready
        self.stage.count("tasks steered")
        if number % 2 == 0:
            self.discard(task)
            self.restore(task)
            self.stage.count("tasks restored")
        self.chance.choice((self.merge, self.merge, self.discard))(task)

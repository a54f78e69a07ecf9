"""What every kind of user can do. One whose answer was lost looks at what was done before asking again."""

import contextlib
import itertools
import random
import uuid

from sessions.errors import DisconnectedError
from tests.storms.stage import BROKEN, CHECK, answered, tag_in

ONCE, AT_MOST_ONCE, NEVER = (1,), (0, 1), (0,)
PATIENCE = 900  # seconds; a task that takes longer is stuck


class User:
    """A kind's `round` does one piece of work to its end. The first does all that `COUNTS` names."""

    COUNTS = ()

    def __init__(self, stage, seed):
        self.stage, self.project, self.client = stage, stage.project, stage.project.client
        self.chance = random.Random(seed)
        self.rounds_in_the_storm = 0

    def work(self, calm):
        for number in itertools.count():
            self.round(number)
            if calm.is_set():
                return
            self.rounds_in_the_storm += 1

    def writer(self, ending="txt", content=None):
        """A script that adds one file, and that by chance tries to finish while it is broken."""
        content = content or self.chance.choice(("sound", "sound", BROKEN))
        return self.stage.script(lambda seen: self.stage.writing(seen, f"{tag_in(seen)}.{ending}", content))

    def started_for(self, script):
        return [task for task in answered(self.client.tasks, closed=True) if script.tag in task.goal.objective]

    def start(self, script, **options):
        while True:
            with contextlib.suppress(DisconnectedError):
                return self.own(self.project.start(script, check=CHECK, **options), f"{script.tag}.txt")
            if started := self.started_for(script):
                return self.own(started[0], f"{script.tag}.txt")

    def own(self, task, *files):
        self.stage.files[task.id] = files
        return task

    def look(self, task):
        return answered(self.client.task, task.id)

    def rest(self, task, state="done"):
        (task,) = self.client.wait(task.id, timeout=PATIENCE)
        assert state in (None, task.state), task
        return task

    def steer(self, task):
        text, times = f"Mind {uuid.uuid4()}", AT_MOST_ONCE
        with contextlib.suppress(DisconnectedError):
            self.client.continue_(task.id, text)
            times = ONCE
        self.stage.messages.append((task.id, text, times))

    def merge(self, task):
        (result,) = answered(self.client.merge, task.id)
        assert result.task.state == "merged", result.refusal
        self.reached(task, "merged")

    def unmerge(self, task):
        self.bring_to(task, "done", self.client.unmerge)

    def discard(self, task):
        self.bring_to(task, "discarded", self.client.discard)

    def restore(self, task):
        self.bring_to(task, "done", self.client.restore)

    def bring_to(self, task, state, call):
        while self.look(task).state != state:
            with contextlib.suppress(DisconnectedError):
                assert call(task.id).state == state
                break
        self.reached(task, state)

    def reached(self, task, state):
        self.stage.fates[task.id] = state
        self.stage.landings[task.id] = self.stage.landings.get(task.id, 0) + (state == "merged")

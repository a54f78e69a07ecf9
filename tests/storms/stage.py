"""What the storm's users share: a repository with a check, a model in bad weather, and a record of promises."""

import contextlib
import random
import re
import threading
import uuid
from collections import Counter

from sessions.errors import DisconnectedError
from tests.support.reviews import finding, submit
from tests.support.scripts import finish, shell, spoilt, write

CHECK = "sh check.sh"
BROKEN, FLAWED = "broken-work", "flawed-work"  # the check fails on the first, and the reviewer blocks the second
USERS_EDIT = {"one.txt": "the user's own edit\n"}
# Two tasks that add X.left and X.right pass alone, and fail together.
_CHECK_SCRIPT = f"""for left in *.left; do [ -e "${{left%.left}}.right" ] && exit 1; done
! grep -rqs {BROKEN} --include='case-*' .
"""
_CONFIG = 'permissions = "ask"\n[providers.openai]\nfirst_token_seconds = 5\nsilence_seconds = 1'
_WEATHER = ("drop", "garble", "stall", "error", *[None] * 20)


def answered(call, *arguments, **options):
    """Asks again whenever the answer was lost, as a person would."""
    while True:
        with contextlib.suppress(DisconnectedError):
            return call(*arguments, **options)


def has(seen, words):
    return any(words in result for result in seen.results)


def tag_in(seen):
    return re.search(r"case-\d+", seen.text)[0]


class Stage:
    """A script goes by the request alone, since a kill may take away its last reply."""

    def __init__(self, project, seed):
        self.project, self.runs = project, project.folder / "runs"
        self.fates = {}  # by task: the state that it was last brought to
        self.landings = {}  # by task: how often it was merged
        self.files = {}  # by task: what it lands on main
        self.messages = []  # a task, a text, and the numbers of times that its agent may have been given that
        self.counts = Counter()
        self._weather, self._lock = random.Random(-seed), threading.Lock()
        project.env["AGENT_VIEW_MAX_RUNNING"] = "50"
        project.configure(_CONFIG)
        self.start = project.commit({"check.sh": _CHECK_SCRIPT})
        project.write(USERS_EDIT)
        project.model.side["review"] = self._in_bad_weather(_review)

    def count(self, what, number=1):
        with self._lock:
            self.counts[what] += number

    def script(self, turn):
        with self._lock:
            return self.project.model.script(self._in_bad_weather(turn))

    def command(self, line):
        """It leaves a mark that is this call's alone, and a process for the supervisor to end."""
        return shell(f"echo {uuid.uuid4()} >> {self.runs}; sleep 300 & {line}")

    def writing(self, seen, path, content="sound"):
        """Writes the file, runs a command, and mends the file if the check objects."""
        if not has(seen, path):
            return write(path, f"{content}\n")
        if not has(seen, "Slept"):
            return self.command("sleep 0.1; echo Slept")
        return self.mending(seen, path) if has(seen, "The check failed") else finish()

    def mending(self, seen, path):
        return finish() if has(seen, "Mended") else self.command(f"echo sound > {path}; echo Mended")

    def _in_bad_weather(self, turn):
        return lambda seen: spoilt(turn(seen), self._weather.choice(_WEATHER))


def _review(seen):
    return submit(finding("It has a flaw", path="")) if f"+{FLAWED}" in seen.text else submit()

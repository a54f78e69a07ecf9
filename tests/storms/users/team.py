import contextlib
from pathlib import Path

from sessions.errors import DisconnectedError
from sessions.events import UserMessage
from tests.storms.stage import answered, has
from tests.storms.users.user import PATIENCE, User
from tests.support.project import eventually
from tests.support.scripts import finish, write
from tests.teams.helpers import BROKEN, WAIT, delegate, part, send

NAMES = ("asker", "weak", "joiner", "last")


class Crew:
    """One part asks the lead, one fails and is replaced, one waits to be let go, and one waits for that one."""

    def __init__(self, stage):
        self.stage, self.script = stage, stage.script(self.leading)
        self.tag = self.script.tag
        self.answer_sent, self.joiner_waits, self.go_on = (
            stage.project.folder / f"{self.tag}.{name}" for name in ("answered", "waits", "go")
        )
        self.split = delegate(
            self.part("asker", self.asking),
            self.part("weak", lambda seen, _: BROKEN if has(seen, "half") else write("half")),
            self.part("joiner", self.joining, "asker", "weak", check=f"ls {self.tag}/asker {self.tag}/weak"),
            self.part("last", self.working, "joiner"),
        )
        self.replacement = delegate(self.part("weak", self.working))

    def part(self, name, turn, *after, **more):
        return part(name, self.stage.script(lambda seen: turn(seen, name)), *after, **more)

    def leading(self, seen):
        if not has(seen, "Started asker"):
            return self.split
        if "> Which wood?" in seen.text and not has(seen, "Sent to asker"):
            return send("asker", "Oak")
        if has(seen, "Sent to asker"):
            self.answer_sent.touch()
        if has(seen, "The model is broken") and not has(seen, "Started weak."):
            return self.replacement
        return finish() if has(seen, "4 of 4 parts landed") else WAIT

    def asking(self, seen, name):
        if not has(seen, "Sent to lead"):
            return send("lead", "Which wood?")
        return self.working(seen, name) if "> Oak" in seen.text else self.until(self.answer_sent)

    def joining(self, seen, name):
        if has(seen, f"{self.tag}/{name}") and not self.go_on.exists():
            self.joiner_waits.touch()
            return self.until(self.go_on)
        return self.working(seen, name)

    def working(self, seen, name):
        return finish() if has(seen, path := f"{self.tag}/{name}") else write(path, name)

    def until(self, file):
        return self.stage.command(f"until [ -e {file} ]; do sleep 0.1; done")


class TeamUser(User):
    """Runs a team, discards and restores it halfway, and merges its lead."""

    COUNTS = ("parts landed", "letters", "teams restored")

    def round(self, number):
        crew = Crew(self.stage)
        lead = self.own(self.start(crew.script, lead=True), *(f"{crew.tag}/{name}" for name in NAMES))
        eventually(crew.joiner_waits.exists, PATIENCE)
        for call, gone in ((self.client.discard, True), (self.client.restore, False)):
            while self.is_discarded(lead, crew) != gone:
                with contextlib.suppress(DisconnectedError):
                    call(lead.id)
        self.stage.count("teams restored")
        crew.go_on.touch()
        answered(self.client.continue_, lead.id)
        self.assert_it_is_whole(self.rest(lead))
        self.merge(lead)

    def parts_of(self, lead):
        return [self.look(part) for part in self.look(lead).team.parts]

    def is_discarded(self, lead, crew):
        """A team goes and comes back whole."""
        *_, joiner, last, _ = self.parts_of(lead)
        (gone,) = {each.state == "discarded" for each in (self.look(lead), joiner, last)}
        assert Path(joiner.worktree, crew.tag, "joiner").exists() != gone
        return gone

    def assert_it_is_whole(self, lead):
        assert (lead.ready, lead.goal.progress) == (True, (4, 4)), lead
        parts = self.parts_of(lead)
        expected = [("weak", "discarded"), *((name, "merged") for name in NAMES)]
        assert sorted((each.part_name, each.state) for each in parts) == sorted(expected)
        read = [
            (reader.part_name, event.letter.text)
            for reader in (lead, *parts)
            for event in answered(self.project.events, reader, UserMessage)
            if event.letter
        ]
        assert read == [(None, "Which wood?"), ("asker", "Oak")]
        changes = self.project.git("log", "--format=", "--name-only", f"{lead.base}..{lead.branch}").split()
        assert sorted(changes) == sorted(self.stage.files[lead.id])
        for each in parts:
            self.reached(each, each.state)
        self.stage.count("parts landed", len(NAMES))
        self.stage.count("letters", len(read))

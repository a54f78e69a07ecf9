import contextlib

from sessions.errors import DisconnectedError
from tests.storms.stage import FLAWED, tag_in
from tests.storms.users.user import User


class ReviewUser(User):
    """Has flawed work reviewed. What is mended lands by itself, and what is not never does."""

    COUNTS = ("landed by itself", "held by its review", "reviewed on demand")

    def round(self, number):
        mended = self.start(self.stage.script(self.heeding), review=True, auto_merge=True)
        stubborn = self.start(self.writer(content=FLAWED), review=True, auto_merge=True)
        asked = self.start(self.stage.script(self.heeding))

        assert self.rest(mended, "merged").reviewed
        self.reached(mended, "merged")
        self.stage.count("landed by itself")

        stubborn = self.rest(stubborn)
        assert (stubborn.held, stubborn.ready) == ("The reviewer's findings blocked it.", False), stubborn
        self.discard(stubborn)
        self.stage.count("held by its review")

        while not self.rest(asked).reviewed:
            with contextlib.suppress(DisconnectedError):
                self.client.review(asked.id)
        self.merge(asked)
        self.stage.count("reviewed on demand")

    def heeding(self, seen):
        path = f"{tag_in(seen)}.txt"
        return (
            self.stage.mending(seen, path) if "It has a flaw" in seen.text else self.stage.writing(seen, path, FLAWED)
        )

"""Every kind of user at once, while the supervisor is killed at random and the model's replies are spoilt.

For the long storm: STORM_KILLS=200 STORM_SEED=7 pytest -m storms tests/storms/test_kills.py -s --timeout 0
"""

import os
import random
import threading
import time
from concurrent.futures import Future, as_completed, wait

import pytest

from tests.storms import audit
from tests.storms.killer import Killer
from tests.storms.stage import Stage
from tests.storms.users.backlog import BacklogUser
from tests.storms.users.page import PageUser
from tests.storms.users.plain import PlainUser
from tests.storms.users.pulls import PullUser
from tests.storms.users.review import ReviewUser
from tests.storms.users.team import TeamUser
from tests.storms.witness import Witness

pytestmark = pytest.mark.storms
KILLS = int(os.environ.get("STORM_KILLS", 12))
SEED = int(os.environ.get("STORM_SEED", 1))
LONG = KILLS >= 100  # the users then get work through between the kills, and not only after the last


def in_background(calm, work, *arguments):
    """A failure ends the storm. The thread is a daemon, so that a user who is stuck does not hang the run."""
    outcome = Future()

    def run():
        try:
            outcome.set_result(work(*arguments))
        except BaseException as fault:
            outcome.set_exception(fault)
            calm.set()

    threading.Thread(target=run, daemon=True).start()
    return outcome


def test_a_storm_loses_nothing_and_repeats_nothing(lone, github):
    began, stage, calm = time.monotonic(), Stage(lone, SEED), threading.Event()
    kinds = (PlainUser, PlainUser, BacklogUser, ReviewUser, TeamUser, PageUser)
    users = [kind(stage, SEED * 100 + number) for number, kind in enumerate(kinds)]
    users.append(PullUser(stage, SEED, github))
    branches, witness = lone.git("branch"), Witness(lone.client)

    watching = in_background(calm, witness.watch)
    working = [in_background(calm, user.work, calm) for user in users]
    try:
        Killer(stage, random.Random(SEED), calm).kill(KILLS)
        calm.set()
        for each in as_completed(working):
            each.result()
    finally:
        calm.set()
        wait(working, timeout=60)  # after one has failed, the others would start the supervisor again
        witness.close()
    watching.result()

    witness.note(tasks := lone.client.tasks(closed=True))
    audit.assert_nothing_was_lost_or_repeated(stage, tasks)
    audit.assert_main_was_always_true(stage)
    audit.assert_no_green_was_wrong(stage, witness)
    audit.assert_nothing_is_left(stage, tasks, branches)
    print(f"\nSeed {SEED}: {KILLS} kills and {len(tasks)} tasks in {time.monotonic() - began:.0f} seconds")
    print(*(f"{number:6} {what}" for what, number in sorted(stage.counts.items())), sep="\n")
    print("Rounds before the last kill:", *(f"{type(user).__name__} {user.rounds_in_the_storm}" for user in users))
    assert [what for user in users for what in (*user.COUNTS, "batches") if not stage.counts[what]] == []
    assert not LONG or all(user.rounds_in_the_storm for user in users)

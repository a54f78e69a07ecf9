"""Every kind of fact that is stored, with the type of its values. Names and fields are part of the stored format."""

import datetime
import time
from typing import Generic, TypeVar

from msgspec import Struct, field

from sessions.events import CheckRan
from sessions.reports import SharedNote
from sessions.task import Pending, Strategy, Task

_T = TypeVar("_T")

NAMES: set[str] = set()


class Fact(Generic[_T]):
    def __init__(self, name: str, shape: type[_T]) -> None:
        self.name, self.shape = name, shape
        NAMES.add(name)


class StoredEnvironment(Struct, frozen=True):
    plain: dict[str, str]
    withheld: list[str]
    keys: list[str]  # those of the withheld names that hold our own keys
    endpoints: str  # a digest of where those keys may go
    marks: dict[str, str] | None = None  # for each secret that commands need, enough to tell another value from it


class StoredNotes(Struct, frozen=True):
    notes: dict[str, SharedNote] = {}  # by their keys, with the case folded
    deleted: dict[str, int] = {}  # the last version of each, so that no version of a key comes twice


class BaseFailure(Struct, frozen=True):
    base: str
    ran: CheckRan


class Spare(Struct, frozen=True):
    task: Task  # its stand-in
    background: bool  # it serves proofs, and not merges
    used_at: float = 0.0
    teardown: str | None = None  # as it was at the set-up, for when the repository has gone


class TrialCheckout(Struct, frozen=True):
    own: str
    merged: str
    new_base: str | None = None  # the merge is to stay, and does so once this is the task's base
    exact: bool = False  # nothing that is written meanwhile may stay
    forced: bool = False  # the files in which the two differ go back, even if they were written meanwhile


class BatchMove(Struct, frozen=True):
    """The one move of the target that lands several tasks."""

    mover: str  # the task whose worktree's lock git holds meanwhile
    before: str
    after: str
    size: int


class TargetUpdate(Struct, frozen=True, kw_only=True):
    into: str
    before: str
    after: str
    strategy: Strategy = "squash"
    unmerge: bool = False
    batch: BatchMove | None = None  # `before` and `after` are then this task's part of it
    begun_at: float = field(default_factory=time.time)


class MergeTicket(Struct, frozen=True):
    asked_at: float = 0.0
    hand_backs: int = 0


class DailyExtra(Struct, frozen=True):
    day: datetime.date
    up_to: float  # the task's own cost, with its parts'


class Publication(Struct, frozen=True):
    remote: str | None = None
    branch: str | None = None  # there
    head: str | None = None  # the commit that was last pushed
    delivered: str | None = None  # the last after whose push the pull request was seen to be open
    opened: bool = False  # by us. Anyone can open one for a public branch.
    commits: tuple[str, ...] = ()  # all that we brought there, and so may replace
    merged_head: str | None = None  # of a pull request that was merged, which may be replaced too
    vouched_at: float = 0.0  # edits by hand until then may be pushed
    title: str | None = None  # as we last wrote them
    body: str | None = None
    next_body: str | None = None  # from just before we write it, since that may succeed though we never hear of it
    heard: tuple[str, ...] = ()  # the checks and comments that following has dealt with
    held_tree: str | None = None  # files that following would not or could not push
    settled: bool = False  # the end of its pull request has been acted on

    def is_earlier(self, commit: str) -> bool:
        return commit != self.head and commit in self.commits


class OthersCommits(Struct, frozen=True):
    source: str  # the remote branch
    number: int
    commit: str  # that the task's branch moves to
    tree: str
    base: str  # the task's from then on, which moves if those commits bring the target with them


class OutsideSession(Struct):
    id: str
    told: int  # the last event that the agent is sure to have heard of
    in_turn: bool = False
    cost: float = 0.0  # the session's total, as last reported
    remembered: int = 0  # the last event of the last turn that it is sure to remember


# By task
ENVIRONMENT = Fact("environment", StoredEnvironment)
OUTSIDE_SESSION = Fact("outside_session", OutsideSession)
OUTSIDE_APPROVAL = Fact("outside_approval", Pending)  # a request, until the agent has its answer
MERGE_TICKET = Fact("merge ticket", MergeTicket)  # how far an open order has got
RESOLVING = Fact("resolving", bool)  # a merge was handed back, so conflict markers keep it from finishing
REFUSED_AT = Fact("refused at", str)  # where its target was when its merge was refused
MERGES_TRIED = Fact("merges tried", list[str])  # the trees that auto-merge must not try again
NOT_PROVEN = Fact("not proven", str)  # the repository, base, tree and check for which that is settled
FOLLOWED_FROM = Fact("followed from", str)  # the git directory that it began in, if it has followed a move
PUBLICATION = Fact("publication", Publication)
SET_UP_ALLOWED = Fact("set-up allowed", list[str])  # of a lead: the commits on which the user let the set-up run
DAILY_EXTRA = Fact("daily extra", DailyExtra)  # how far a `continue` has let it go past the daily limit
TOLD = Fact("told", list[str])  # those of its present matters that need no notification, or have had one

# By task: notes of work under way, which the next supervisor finishes or undoes
ARCHIVING = Fact("archiving", bool)  # its worktree is on the move; true if it is being discarded
TRIAL_CHECKOUT = Fact("merge trial", TrialCheckout)  # its worktree holds files that are not its own
SCRATCH_WORKTREE = Fact("scratch worktree", bool)
TARGET_UPDATE = Fact("target move", TargetUpdate)  # from before the branch moves until the task has been dealt with
UNTIDY = Fact("untidy", bool)  # it has landed, and has yet to be put away
REVIEWING = Fact("reviewing", bool)  # the user asked for a review of it, outside any round
TAKING_IN = Fact("taking in", OthersCommits)  # its branch is being moved over them
REHEARSAL = Fact("rehearsal", Task)  # the stand-in task of `init` or `doctor`
IMPORTING = Fact("importing", Task)  # its files and refs are being put in place, and it is not stored yet

# By git directory
GRANTS = Fact("grants", list[str])
SHARED_NOTES = Fact("shared notes", StoredNotes)
FAILS_ON_BASE = Fact("fails on base", BaseFailure)

# By other keys
TRUST = Fact("trust", bool)  # by the digest of `.agent-view.toml` or of the MCP servers, and the git directory
NOTES_MARK = Fact("notes mark", str)  # by a name left in a git directory: where that was when it was last seen
TRAVELLED = Fact(
    "travelled", list[str]
)  # by an export's digest and a git directory: the tasks that it stands for there
PUSHED = Fact("pushed commit", str)  # by task and remote; only earlier releases write it
ROUND_COMMIT = Fact("round commit", bool)  # by its id: we made it, and neither an agent nor the user
SPARE = Fact("spare", Spare)  # by its id
WINDOW = Fact("window", int)  # by a model's origin: the size that its server named
CHECK_SEES = Fact("check sees", float)  # by a kind of file and an environment: when a check last noticed broken ones

"""A task as it is stored and as clients see it. A new field needs a default, so that older rows still open."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr

from goals import Goal
from sessions.errors import AgentViewError

State = Literal["queued", "running", "needs_input", "done", "stopped", "failed", "merged", "discarded"]
Permissions = Literal["ask", "sandbox", "full"]
Venue = Literal["cluster"]
Strategy = Literal["squash", "merge", "rebase"]
BatchStage = Literal["checking", "waiting", "passed"]
PendingKind = Literal["question", "approval", "plan", "stalled", "limit"]

MAX_TEXT_BYTES = 1_000_000  # a prompt, a message or a Goal file
MAX_IMAGE_BYTES = 30_000_000
MAX_ATTACHMENTS = 10  # with one message
MAX_ATTEMPTS = 16
MAX_FOLLOW_ROUNDS = 5  # that a pull request can start before the user is asked
PORTS_PER_TASK = 10
APP_OUTPUT = "app.log"  # among a task's saved output
TEAM_FOLDER_VARIABLE = "AGENT_VIEW_TEAM_DIR"
NOTHING_PENDING = "nothing pending"  # in place of a `Pending.id`: the task was seen to wait for nothing


def within_limit(text: str, what: str) -> str:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise AgentViewError(f"{what} is over the limit of 1 MB. Put the text in a file, and name that file instead.")
    return text


class Image(Struct, frozen=True, kw_only=True):
    """A picture for the model. Its bytes are kept once, beside the task's saved output."""

    name: str  # as the user or the tool knew it
    file: str
    media_type: str
    width: int
    height: int


class Attachment(Struct, frozen=True, kw_only=True):
    """An image or a text file that the user gave to the task, or the outcome of a task that they mentioned."""

    name: str
    file: str  # its copy, beside the task's saved output
    image: Image | None = None
    waiting: bool = True  # until the next step takes it
    task: str | None = None  # the one that was mentioned as `@@ID`


class Pending(Struct, frozen=True, kw_only=True):
    """What a task is waiting for. It never times out and takes exactly one decision."""

    id: str
    kind: PendingKind
    text: str  # the question, the command, the plan's Markdown, or why the task paused
    options: tuple[str, ...] = ()  # a question's suggested answers, or a plan's steps
    reason: str | None = None  # why the agent wants this approved
    grant: str | None = None  # the command prefix that approving "always" would allow
    variables: tuple[str, ...] = ()  # those that a restart took from it, if that is why it paused
    daily: bool = False  # it paused at the daily limit on cost, and goes on by itself when that lifts


class Usage(Struct, frozen=True):
    input_tokens: int = 0  # the cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars; None where no price is known

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            sum(costs) if costs else None,
        )

    @property
    def cache_share(self) -> float:
        return self.cached_tokens / self.input_tokens if self.input_tokens else 0.0


class DiffStat(Struct, frozen=True):
    files: int = 0
    added: int = 0
    removed: int = 0


class Conflict(Struct, frozen=True):
    other: str = field(name="with")  # the target branch, or another open task's id
    files: tuple[str, ...] = ()


class Limits(Struct, frozen=True):
    steps: int = 500
    cost: float = 25.0
    minutes: float = 240.0


class MergeOrder(Struct, frozen=True, kw_only=True):
    """A merge that the user asked for and that has neither landed nor been refused."""

    into: str
    strategy: Strategy = "squash"
    message: str | None = None
    resolve: bool = False
    one_by_one: bool = False  # it shares its check with no other task
    tree: str | None = None  # of an automatic merge: the only files that it may land
    seen: str | None = None  # of a user's: the tree that they looked at, and the only one that it may start from


class BatchPlace(Struct, frozen=True, kw_only=True):
    """Where a task stands among those that are to land together."""

    number: int  # from 1
    size: int
    # "checking": it is in the tree that is being checked. "waiting": that tree stops short of it.
    stage: BatchStage
    bisecting: bool = False  # the whole batch has failed, and the task that broke it is being looked for


class ReviewFinding(Struct, frozen=True, kw_only=True):
    path: str
    line: int
    text: str
    blocking: bool = False

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path

    def __str__(self) -> str:
        return ": ".join(filter(None, ("Blocking" if self.blocking else "Note", self.place, self.text)))


class Landed(Struct, frozen=True, kw_only=True):
    into: str
    before: str  # the target's commit before and after the merge
    after: str
    strategy: Strategy = "squash"
    remote: bool = False  # it was merged on GitHub, so the local target may lack it


class Ending(Struct, frozen=True):
    state: Literal["done", "failed"]
    error: str | None = None


class Issue(Struct, frozen=True, kw_only=True):
    url: str
    number: int


class PullRequest(Struct, frozen=True, kw_only=True):
    """As it was at the latest look."""

    url: str
    number: int
    state: Literal["open", "merged", "closed"] = "open"
    draft: bool = False
    checks: Literal["none", "pending", "passed", "failed"] = "none"  # on its latest commit
    review: Literal["none", "required", "approved", "changes_requested"] = "none"
    merge_commit: str | None = None
    tree: str | None = None  # the task's files when they were last pushed
    follow: bool = False  # failed checks and comments go to the agent, and its fixes are pushed
    rounds: int = 0  # that following has started since the user last published
    attention: str | None = None  # why it needs the user
    unreachable: str | None = None  # why the latest look failed


class TriedApp(Struct, frozen=True, kw_only=True):
    """The repository's `run` command, on a copy of a task's files. It has an activity, a URL or an error."""

    command: str
    tree: str  # those files
    activity: str | None = None  # while it starts
    url: str | None = None
    error: str | None = None  # why it is not running after all
    warning: str | None = None  # why what it shows may not be the task's work


class Letter(Struct, frozen=True, kw_only=True):
    """A message from another task of the team, or from a pull request. It is never the user's word."""

    sender: str  # "lead", or a part's name
    sender_id: str
    text: str


class Part(Struct, frozen=True, kw_only=True):
    """A task as its lead keeps it."""

    id: str
    name: str
    item: int  # of the lead's Goal
    stage: Literal["open", "landed", "discarded"] = "open"
    call: str = ""  # the lead's call that started it
    told: str | None = None  # its landing, or the last of its setbacks, once the lead has heard of that
    set_aside: Literal["given up", "with its lead"] | None = None  # why it is to be discarded, or was


class Team(Struct, frozen=True, kw_only=True):
    parts: tuple[Part, ...] = ()  # in the order in which they were delegated
    usage: Usage = Usage()  # of the parts, without their lead
    moving: bool = False  # more will happen in it without the user

    @property
    def progress(self) -> tuple[int, int]:
        """How many parts have landed, and how many there are, less the discarded ones."""
        stages = [part.stage for part in self.parts]
        return stages.count("landed"), len(stages) - stages.count("discarded")


class Task(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    state: State = "queued"
    pending: Pending | None = None
    error: str | None = None
    ending: Ending | None = None  # how its last round ended by itself, until another begins or it is rewound
    goal: Goal
    summary: str | None = None  # what the agent said when it last finished
    summaries: tuple[str, ...] = ()  # and each time that it tried to, of the work that has yet to land
    subject: str | None = None  # the agent's own for the commit, until the task is renamed

    repo: str  # the checkout that it was dispatched from
    folder: str = ""  # and the folder in it, unless that was its root
    git_dir: str  # that repository's common git directory, which is its identity
    worktree: str
    branch: str
    target: str | None  # None when it was dispatched from a detached HEAD
    base: str  # the commit that its diff is measured from
    port: int = 0  # the first of its own ports

    tree: str | None = None  # its files at the latest checkpoint; None until it has had a worktree
    diff: DiffStat = DiffStat()
    changed_tests: tuple[str, ...] = ()  # tests that were there at the base, and that it deleted, or altered a line of
    conflicts: tuple[Conflict, ...] = ()
    missing: bool = False  # the worktree was deleted by hand
    nothing_to_land: bool = False  # the target already has all of its work
    target_missing: bool = False  # it has none, or that branch is gone
    left_out: tuple[str, ...] = ()  # work that no commit holds: ignored source files, repositories, submodules' edits
    obstacle: str | None = None  # what a merge would be refused for in its worktree, such as a half-done rebase
    refusal: str | None = None  # why the last merge was refused, until its files, its check or its target change
    resolvable: bool = False  # that refusal is one that its agent could take on
    failed_at_merge: bool = False  # a merge of these files failed the check, the set-up or a hook, and none has passed
    check: str | None = None
    verified: bool = False  # the check passed on exactly `tree`
    check_failed: bool = False  # it failed on exactly `tree`
    doubt: str | None = None  # why its passing proves nothing about this task
    proven: bool = False  # verified, and the check fails on the base with only the task's test files added
    review: tuple[ReviewFinding, ...] | None = None  # what a reviewer found in exactly `tree`
    reviewer: str | None = None  # the model that reviews it each time it finishes
    review_error: str | None = None  # why the review of exactly `tree` could not be completed
    review_rounds: int = 0  # how often findings have sent it back since it was last continued
    auto_merge: bool = False
    held: str | None = None  # why it did not land by itself when it last finished
    fails_on_base: bool = False  # `init` or `doctor` had seen it fail where the task started
    ready: bool = False  # done, verified and whole, with nothing known against its landing; follows from the rest
    merging: MergeOrder | None = None
    batch: BatchPlace | None = None  # while it is checked and committed together with others
    landed: Landed | None = None  # until it is taken back, or a follow-up starts
    pull_request: PullRequest | None = None
    issue: Issue | None = None  # the one that it was started from
    app: TriedApp | None = None  # from `try` until it is stopped, or the task closes

    model: str | None = None
    agent: str | None = None  # an outside agent, in place of the built-in one
    permissions: Permissions = "ask"
    on: Venue | None = None  # where its commands and checks run, unless that is the supervisor's machine
    node: str | None = None  # the worker that it has, or last had; None before its first, and once that is lost
    planning: bool = False  # it may only read until a plan is approved
    plan: str | None = None  # the approved plan
    depends_on: tuple[str, ...] = ()  # the tasks that must merge before this one starts
    after: str | None = None  # the last of them; it starts from where that one landed
    after_landed: Landed | None = None  # that merge, kept here once the other task has gone on to a follow-up
    followed_up: tuple[tuple[str, Landed], ...] = ()  # the same for each of them, with its id
    group: str | None = None  # shared by attempts at one Goal
    listed_as: tuple[str, ...] = ()  # the marks by which `batch` knows the item that it was started for

    lead: bool = False  # it may delegate
    team: Team | None = None  # once it has
    waits_for_parts: bool = False  # it is running, but holds no place and makes no request
    parent: str | None = None  # its lead
    part_name: str | None = None  # what its team calls it
    team_folder: str | None = None  # shared by a lead and its parts, outside git; None until it has had a worktree

    activity: str | None = None  # what is happening now, in a few words
    retry_at: float | None = None  # when a failed model request will be made again
    waiting: tuple[str, ...] = ()  # the user's messages, until the next step takes them
    letters: tuple[Letter, ...] = ()  # and its team's
    attachments: tuple[Attachment, ...] = ()
    instruction: str | None = None  # the user's latest message after the objective
    usage: Usage = Usage()
    steps: int = 0
    seconds: float = 0.0  # spent running
    limits: Limits = Limits()  # how much each start or `continue` grants
    ceiling: Limits = Limits()  # the totals at which it pauses next
    cost_warning: str | None = None  # why its limit on cost may not hold
    agent_warnings: tuple[str, ...] = ()  # what else its outside agent cannot be held to
    unread: bool = False  # it has news that the user has neither looked at nor acted on
    created_at: float = 0.0
    changed_at: float = 0.0  # when the state last changed

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def closed(self) -> bool:
        return self.state in ("merged", "discarded")

    @property
    def review_blocks(self) -> bool:
        return any(finding.blocking for finding in self.review or ())

    @property
    def reviewed(self) -> bool:
        """A reviewer has read these files, and nothing blocks."""
        return self.review is not None and not self.review_blocks

    @property
    def landing_by_itself(self) -> bool:
        """From when it is done until it has landed or is held."""
        return self.auto_merge and self.state == "done" and self.held is None

    @property
    def in_review(self) -> bool:
        return not self.closed and self.pull_request is not None and self.pull_request.state == "open"

    @property
    def failed_on_github(self) -> bool:
        """A check of its pull request failed on exactly `tree`."""
        pull = self.pull_request
        return pull is not None and (pull.checks, pull.tree) == ("failed", self.tree)

    @property
    def followed(self) -> bool:
        """It is done, and its pull request's news would go to its agent now."""
        follows = self.in_review and self.pull_request and self.pull_request.follow
        return bool(follows) and self.state == "done" and not self.merging

    @property
    def pushing_by_itself(self) -> bool:
        """From when a fix is done until it is pushed, is held, or has to wait for GitHub."""
        pull = self.pull_request
        return self.followed and bool(pull and pull.tree != self.tree and not (pull.attention or pull.unreachable))

    @property
    def at_work(self) -> bool:
        return self.active and not self.waits_for_parts

    @property
    def open_parts(self) -> list[Part]:
        return [part for part in self.team.parts if part.stage == "open"] if self.team else []

    @property
    def under_way(self) -> bool:
        """Whether more will happen to it without the user."""
        return self.at_work or self.landing_by_itself or self.pushing_by_itself or bool(self.team and self.team.moving)

    @property
    def needs_user(self) -> bool:
        """It waits for a decision, or for parts that cannot move without the user."""
        return self.state == "needs_input" or (self.waits_for_parts and not self.under_way)

    @property
    def spent(self) -> Usage:
        """With its parts'. This is what its limit on cost holds."""
        return self.usage + self.team.usage if self.team else self.usage

    def awaits(self, other: "Task") -> bool:
        """Whether that task, one of `depends_on`, keeps it from starting."""
        return self.tree is None and not self.merge_of(other)

    def merge_of(self, other: "Task") -> Landed | None:
        """Where that task, one of `depends_on`, has landed, even if it has gone on to a follow-up since."""
        last = self.after_landed if other.id == self.after else None  # all that the first release kept
        return other.landed or dict(self.followed_up).get(other.id) or last

    def __post_init__(self) -> None:
        force_setattr(self, "depends_on", self.depends_on or ((self.after,) if self.after else ()))
        force_setattr(self, "waits_for_parts", self.waits_for_parts and self.state == "running")
        blocked = self.refusal or self.obstacle or self.left_out or self.nothing_to_land or self.target_missing
        skipped = any(item.status == "skipped" for item in self.goal.items)
        unproven = not self.verified or self.doubt or self.failed_at_merge or skipped
        withheld = self.held or self.open_parts or self.review_blocks or (self.reviewer and not self.reviewed)
        if pull := self.pull_request:
            withheld = withheld or self.failed_on_github or pull.attention or pull.state == "merged"
        conflicts = any(conflict.other == self.target for conflict in self.conflicts)
        force_setattr(self, "app", None if self.closed else self.app)
        force_setattr(self, "batch", self.batch if self.merging else None)
        force_setattr(self, "proven", self.proven and self.verified and not self.doubt)
        force_setattr(self, "resolvable", self.resolvable and self.refusal is not None)
        force_setattr(self, "ready", self.state == "done" and not (blocked or unproven or withheld or conflicts))


class Options(Struct, frozen=True, kw_only=True):
    """How to run a task. Whatever is left out comes from the config and the repository."""

    items: tuple[str, ...] = ()  # checklist items
    checklist: str | None = None  # more of them, as Markdown
    check: str | None = None
    base: str | None = None
    branch: str | None = None
    models: tuple[str, ...] = ()  # attempts take these in turn
    agent: str | None = None
    permissions: Permissions | None = None
    plan: bool = False
    attempts: int = 1
    after: str | None = None
    max_steps: int | None = None
    max_cost: float | None = None
    max_minutes: float | None = None
    attach: tuple[str, ...] = ()  # the paths of images and text files for the model
    review: bool = False
    review_model: str | None = None  # implies `review`
    auto_merge: bool = False
    depends_on: tuple[str, ...] = ()  # more tasks to start after, ahead of `after`
    lead: bool = False
    on: Venue | None = None

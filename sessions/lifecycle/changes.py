"""What may be changed in a task without a transition."""

from typing import TypedDict

from goals import Goal
from sessions.task import (
    Attachment,
    BatchPlace,
    Conflict,
    DiffStat,
    Issue,
    Landed,
    Letter,
    Limits,
    MergeOrder,
    Permissions,
    PullRequest,
    ReviewFinding,
    Team,
    TriedApp,
    Usage,
    Venue,
)


class Changes(TypedDict, total=False):
    """The fields of `Task`, less its id, those that follow from others, and those that only a transition sets."""

    title: str
    error: str | None
    goal: Goal
    summary: str | None
    summaries: tuple[str, ...]
    subject: str | None
    repo: str
    folder: str
    git_dir: str
    worktree: str
    branch: str
    target: str | None
    base: str
    port: int
    tree: str | None
    diff: DiffStat
    changed_tests: tuple[str, ...]
    conflicts: tuple[Conflict, ...]
    missing: bool
    nothing_to_land: bool
    target_missing: bool
    left_out: tuple[str, ...]
    obstacle: str | None
    refusal: str | None
    resolvable: bool
    failed_at_merge: bool
    check: str | None
    verified: bool
    check_failed: bool
    doubt: str | None
    proven: bool
    review: tuple[ReviewFinding, ...] | None
    reviewer: str | None
    review_error: str | None
    review_rounds: int
    auto_merge: bool
    held: str | None
    fails_on_base: bool
    merging: MergeOrder | None
    batch: BatchPlace | None
    landed: Landed | None
    pull_request: PullRequest | None
    issue: Issue | None
    app: TriedApp | None
    model: str | None
    agent: str | None
    permissions: Permissions
    on: Venue | None
    node: str | None
    planning: bool
    plan: str | None
    depends_on: tuple[str, ...]
    after: str | None
    after_landed: Landed | None
    followed_up: tuple[tuple[str, Landed], ...]
    group: str | None
    listed_as: tuple[str, ...]
    lead: bool
    team: Team | None
    waits_for_parts: bool
    parent: str | None
    part_name: str | None
    team_folder: str | None
    activity: str | None
    retry_at: float | None
    waiting: tuple[str, ...]
    letters: tuple[Letter, ...]
    attachments: tuple[Attachment, ...]
    instruction: str | None
    usage: Usage
    steps: int
    seconds: float
    limits: Limits
    ceiling: Limits
    unread: bool
    cost_warning: str | None
    agent_warnings: tuple[str, ...]

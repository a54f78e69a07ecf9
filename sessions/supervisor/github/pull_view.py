"""A pull request as `gh` describes it."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

from sessions.supervisor.github.gh import COLLABORATORS, Gh, GhError

ChecksOutcome = Literal["none", "pending", "passed", "failed"]
ReviewOutcome = Literal["none", "required", "approved", "changes_requested"]

URL = re.compile(r"https?://(?P<host>[^/\s]+)/(?P<name>\S+)/pull/(?P<number>\d+)")
_FIELDS = (
    "id,state,isDraft,title,body,author,baseRefName,headRefOid,mergeCommit,reviewDecision,statusCheckRollup,reviews,"
    "comments"
)
_EDIT = """mutation PullRequestUpdate($id: ID!, $title: String!, $body: String!) {
  updatePullRequest(input: {pullRequestId: $id, title: $title, body: $body}) { pullRequest { id } }
}"""
_BROKEN = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_DECISIONS: dict[str | None, ReviewOutcome] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "REVIEW_REQUIRED": "required",
}


class ApiPlace(NamedTuple):
    host: str
    name: str
    number: str

    @classmethod
    def of(cls, url: str) -> "ApiPlace":
        if not (found := URL.fullmatch(url)):
            raise GhError("refused", f"{url} is not the address of a pull request.")
        return cls(*found.groups())

    def request(self, path: str) -> tuple[str, ...]:
        return "api", f"--hostname={self.host}", f"repos/{self.name}/{path}"


class Account(Struct, frozen=True):
    login: str = ""


class CommitName(Struct, frozen=True):
    oid: str = ""


class RemoteCheck(Struct, frozen=True, rename="camel"):
    """A check run, or a commit status, which has the second of each pair of fields."""

    name: str = ""
    context: str = ""
    conclusion: str | None = None
    state: str = ""
    details_url: str | None = None
    target_url: str | None = None
    workflow_name: str | None = None
    started_at: str | None = None
    completed_at: str | None = None

    @property
    def title(self) -> str:
        return " / ".join(filter(None, (self.workflow_name, self.name or self.context)))

    @property
    def url(self) -> str:
        return self.details_url or self.target_url or ""

    @property
    def broken(self) -> bool:
        return (self.conclusion or self.state) in _BROKEN

    @property
    def standing(self) -> ChecksOutcome:
        outcome = self.conclusion or self.state
        if self.broken or outcome == "CANCELLED":
            return "failed"
        return "passed" if outcome == "SUCCESS" else "none" if outcome in ("SKIPPED", "NEUTRAL") else "pending"


class Remark(Struct, frozen=True, rename="camel"):
    """A comment, or a review."""

    id: str = ""
    author: Account | None = None
    author_association: str = ""
    body: str = ""
    state: str = ""
    is_minimized: bool = False
    created_at: str | None = None
    submitted_at: str | None = None

    @property
    def login(self) -> str:
        return self.author.login if self.author else ""


class PullView(Struct, frozen=True, rename="camel"):
    state: Literal["OPEN", "MERGED", "CLOSED"]
    id: str = ""
    is_draft: bool = False
    title: str = ""
    body: str = ""
    author: Account | None = None
    base_ref_name: str = ""
    head_ref_oid: str = ""
    merge_commit: CommitName | None = None
    review_decision: str | None = None
    status_check_rollup: list[RemoteCheck] | None = None
    reviews: list[Remark] | None = None
    comments: list[Remark] | None = None

    @classmethod
    async def of(cls, gh: Gh, url: str) -> "PullView":
        return await gh.read(cls, "pr", "view", url, f"--json={_FIELDS}")

    async def edit(self, gh: Gh, url: str, title: str, body: str) -> None:
        """Not `gh pr edit`, which before 2.82 asks for classic projects, and GitHub now refuses that."""
        fields = (f"--raw-field={field}" for field in (f"query={_EDIT}", f"id={self.id}", f"title={title}"))
        await gh("api", f"--hostname={ApiPlace.of(url).host}", "graphql", *fields, "--field=body=@-", stdin=body)

    def trusts(self, writer: Account | None, association: str) -> bool:
        """Its author is the user, who is no collaborator of a repository that they forked."""
        return association in COLLABORATORS or bool(writer and writer.login and writer == self.author)

    @property
    def checks(self) -> list[RemoteCheck]:
        """A cancelled run is left out if the same check was run again."""
        every = self.status_check_rollup or []
        rerun = {check.title for check in every if check.conclusion != "CANCELLED"}
        return [check for check in every if check.conclusion != "CANCELLED" or check.title not in rerun]

    @property
    def standing(self) -> ChecksOutcome:
        found = {check.standing for check in self.checks}
        gravest_first: tuple[ChecksOutcome, ...] = ("failed", "pending", "passed")
        return next((standing for standing in gravest_first if standing in found), "none")

    @property
    def review(self) -> ReviewOutcome:
        """GitHub gives a decision only where a rule asks for reviews. Otherwise each reviewer's last word counts."""
        decisive = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        trusted = (each for each in self.reviews or () if self.trusts(each.author, each.author_association))
        words = set({review.login: review.state for review in trusted if review.state in decisive}.values())
        worst = "CHANGES_REQUESTED" if "CHANGES_REQUESTED" in words else "APPROVED" if "APPROVED" in words else None
        return _DECISIONS.get(self.review_decision or worst, "none")


async def is_users(gh: Gh, url: str) -> bool:
    """Whether the account that `gh` is logged in as opened it. Anyone can open one for a public branch."""
    viewer = ("graphql", "--raw-field=query=query Viewer { viewer { login } }", "--jq=.data.viewer")
    try:
        user = await gh.read(Account, "api", f"--hostname={ApiPlace.of(url).host}", *viewer)
        return bool(user.login) and (await PullView.of(gh, url)).author == user
    except GhError:
        return False

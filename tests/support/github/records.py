"""What GitHub holds, and what people do there."""

import itertools
import os
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

HOST = "github.localhost"
IDS = itertools.count(1000)


def moment(identity):
    """What was made later has a later time."""
    return f"{datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=identity):%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Record:
    id: int = field(default_factory=IDS.__next__, kw_only=True)


@dataclass
class Comment(Record):
    """A comment, a review (with a `state`), or a comment on a line (with a `path`)."""

    body: str
    author: str = "colleague"
    association: str = "MEMBER"
    hidden: bool = False
    commit: str = ""
    state: str = ""
    path: str = ""
    line: int | None = None
    review_id: int | None = None
    reply_to: int | None = None


@dataclass
class Check(Record):
    """A job of Actions, whose conclusion is None while it runs. With `outside`, another service's status."""

    name: str
    conclusion: str | None
    log: str
    outside: bool
    commit: str
    run_id: int = field(default_factory=IDS.__next__)


class Repository:
    def __init__(self, name, bare, parent=None):
        self.name, self.bare, self.parent = name, bare, parent
        self.url = f"http://{HOST}/{name}"
        self.pulls, self.issues, self.checks = [], [], []
        self.permission, self.has_issues = "WRITE", True

    def git(self, *args, check=True, stdin=None):
        identity = ["-c", "user.name=GitHub", "-c", "user.email=github@example.invalid"]
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(
            ["git", *identity, *args], cwd=self.bare, env=env, input=stdin, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.removesuffix("\n")

    def tip(self, branch):
        """The branch's commit, or "" if there is no such branch."""
        return self.git("rev-parse", "--quiet", "--verify", f"refs/heads/{branch}", check=False)

    def commit(self, branch, files):
        """As someone else would, with files at the top of the tree."""
        kept = [line for line in self.git("ls-tree", branch).splitlines() if line.partition("\t")[2] not in files]
        new = [
            f"100644 blob {self.git('hash-object', '-w', '--stdin', stdin=it)}\t{name}" for name, it in files.items()
        ]
        tree = self.git("mktree", stdin="\n".join(kept + new))
        self.git("update-ref", f"refs/heads/{branch}", self.git("commit-tree", tree, "-p", branch, "-m", "Theirs"))
        return self.tip(branch)

    def open_pull(self, branch, title, body):
        place = {"source": self, "branch": branch, "base": "main"}
        self.pulls.append(Pull(self, self.next_number(), title, body, author="me", **place))
        return self.pulls[-1]

    def next_number(self):
        return len(self.pulls) + len(self.issues) + 1

    def open_issue(self, title, body="", **more):
        self.issues.append(Issue(self, self.next_number(), title, body, **more))
        return self.issues[-1]


@dataclass
class Issue(Record):
    repository: Repository
    number: int
    title: str
    body: str
    labels: tuple = ()
    author: str = "reporter"
    association: str = "NONE"
    state: str = "OPEN"
    comments: list = field(default_factory=list)

    @property
    def url(self):
        return f"{self.repository.url}/issues/{self.number}"

    def comment(self, body, **more):
        self.comments.append(Comment(body, **more))
        return self.comments[-1]

    def close(self):
        self.state = "CLOSED"


@dataclass(kw_only=True)
class Pull(Issue):
    source: Repository
    branch: str
    base: str
    draft: bool = False
    merge_commit: str = ""
    mergeable: str = "MERGEABLE"
    reviews: list = field(default_factory=list)
    line_comments: list = field(default_factory=list)
    last_head: str = ""

    @property
    def url(self):
        return f"{self.repository.url}/pull/{self.number}"

    @property
    def head(self):
        """It follows the branch while the pull request is open, and so does refs/pull/N/head."""
        if self.state == "OPEN" and (tip := self.source.tip(self.branch)) not in ("", self.last_head):
            self.repository.git("fetch", "--quiet", str(self.source.bare), f"+{tip}:refs/pull/{self.number}/head")
            self.last_head = tip
        return self.last_head

    @property
    def decision(self):
        latest = {each.author: each.state for each in self.reviews if each.state not in ("COMMENTED", "PENDING")}
        return next((state for state in ("CHANGES_REQUESTED", "APPROVED") if state in latest.values()), None)

    def check(self, name="test", conclusion="FAILURE", log="", outside=False):
        """Report on the present head. It replaces a check of the same name, as a re-run does."""
        check = Check(name, conclusion, log, outside, self.head)
        others = [each for each in self.repository.checks if (each.name, each.commit) != (name, check.commit)]
        self.repository.checks = [*others, check]
        return check

    def review(self, state="COMMENTED", body="", **more):
        self.reviews.append(Comment(body, state=state, commit=self.head, **more))
        return self.reviews[-1]

    def comment_on_line(self, path, line, body, review=None, reply_to=None, **who):
        """With no review, it makes an empty one, as GitHub does. `line` is None for a line that is outdated."""
        review = review or self.review(**who)
        place = {"path": path, "line": line, "commit": self.head, "reply_to": reply_to and reply_to.id}
        self.line_comments.append(Comment(body, review.author, review.association, review_id=review.id, **place))
        return self.line_comments[-1]

    def update_branch(self):
        git, head = self.repository.git, self.head
        tree = git("merge-tree", "--write-tree", head, self.base)
        git(
            "update-ref",
            f"refs/heads/{self.branch}",
            git("commit-tree", tree, "-p", head, "-p", self.base, "-m", "Update"),
        )

    def merge(self, squash=True, delete_branch=False):
        git, head, base = self.repository.git, self.head, self.repository.tip(self.base)
        parents = ["-p", base] if squash else ["-p", base, "-p", head]
        tree = git("merge-tree", "--write-tree", base, head)
        self.merge_commit = git("commit-tree", tree, *parents, "-m", f"{self.title} (#{self.number})")
        git("update-ref", f"refs/heads/{self.base}", self.merge_commit)
        self.close(delete_branch, "MERGED")
        return self.merge_commit

    def close(self, delete_branch=False, state="CLOSED"):
        self.last_head, self.state = self.head, state
        if delete_branch:
            self.source.git("update-ref", "-d", f"refs/heads/{self.branch}")

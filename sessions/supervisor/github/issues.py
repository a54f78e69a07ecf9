"""Reads issues from GitHub."""

import difflib
import re
from collections.abc import Sequence

from msgspec import Struct

from sessions.errors import AgentViewError
from sessions.supervisor.github.gh import Gh, GhError
from sessions.text import listing, one_line

MOST_AT_ONCE = 100
_MOST_LISTED = 300
_NUMBER = re.compile(r"#?0*([1-9][0-9]{0,8})")
_ADDRESS = re.compile(r"(https?://[^/\s]+/[\w.-]+/[\w.-]+)/(?:issues|pull)/([0-9]{1,9})(?:[/?#]\S*)?")
_HEADLINE = "number,title,url,labels"
_WHOLE = f"{_HEADLINE},state,body,author,comments"


class IssueAuthor(Struct, frozen=True):
    login: str = ""


class IssueLabel(Struct, frozen=True):
    name: str


class IssueComment(Struct, frozen=True, rename="camel"):
    body: str
    author_association: str
    author: IssueAuthor | None = None  # None once the account is deleted
    is_minimized: bool = False


class FiledIssue(Struct, frozen=True):
    number: int
    title: str
    url: str
    labels: tuple[IssueLabel, ...] = ()
    state: str = "OPEN"
    body: str = ""
    author: IssueAuthor | None = None
    comments: tuple[IssueComment, ...] = ()


async def latest(gh: Gh) -> list[FiledIssue]:
    """Open ones, the newest first, without their text."""
    return await gh.read(list[FiledIssue], "issue", "list", f"--limit={_MOST_LISTED}", f"--json={_HEADLINE}")


async def named(gh: Gh, names: Sequence[str]) -> list[FiledIssue]:
    if len(references := dict.fromkeys(map(_reference, names))) > MOST_AT_ONCE:
        raise AgentViewError(f"At most {MOST_AT_ONCE} issues start at once. Name fewer.")
    found = [await _open_issue(gh, reference) for reference in references]
    return list({issue.url: issue for issue in found}.values())


async def labelled(gh: Gh, labels: Sequence[str]) -> list[FiledIssue]:
    """The open ones that have all of the labels, the oldest first."""
    if not all(label.strip() for label in labels):
        raise AgentViewError("The label is empty. Name one, as in: agent-view batch --label bug")
    wanted = ['--label="{}"'.format(label.replace('"', '""')) for label in labels]  # gh reads it as CSV
    limit = f"--limit={MOST_AT_ONCE + 1}"
    found = await gh.read(list[FiledIssue], "issue", "list", *wanted, limit, f"--json={_WHOLE}")
    if len(found) > MOST_AT_ONCE:
        raise AgentViewError(
            f"More than {MOST_AT_ONCE} open issues are labelled {listing(labels)}, and at most {MOST_AT_ONCE} start "
            "at once. Narrow them down with another --label."
        )
    if not found:
        await _require_labels(gh, labels)
    return sorted(found, key=lambda issue: issue.number)


def _reference(name: str) -> str:
    if number := _NUMBER.fullmatch(name.strip()):
        return number[1]
    if address := _ADDRESS.fullmatch(name.strip()):
        return f"{address[1]}/issues/{address[2]}"
    raise AgentViewError(f"'{one_line(name, 80)}' is not an issue. Give its number, as in 12, or its address.")


async def _open_issue(gh: Gh, reference: str) -> FiledIssue:
    try:
        issue = await gh.read(FiledIssue, "issue", "view", reference, f"--json={_WHOLE}")
    except GhError as error:
        if "Could not resolve to an issue" in error.said:
            raise AgentViewError(f"There is no issue {reference}. `gh issue list` shows the open ones.") from None
        raise
    if issue.url.split("/")[-2:-1] == ["pull"]:
        raise AgentViewError(f"#{issue.number} is a pull request, not an issue. To build on its branch, use --base.")
    if issue.state != "OPEN":
        raise AgentViewError(f"Issue #{issue.number} is closed. To work on it, first run: gh issue reopen {reference}")
    return issue


async def _require_labels(gh: Gh, labels: Sequence[str]) -> None:
    # With no labels at all, some versions of gh print nothing.
    known = (await gh("label", "list", "--limit=1000", "--json=name", "--jq=.[].name")).casefold().splitlines()
    for label in labels:
        if label.casefold() not in known:
            near = difflib.get_close_matches(label.casefold(), known, 1)
            advice = f"Did you mean '{one_line(near[0])}'?" if near else "`gh label list` shows those that it has."
            raise AgentViewError(f"The repository has no label '{one_line(label, 80)}'. {advice}")

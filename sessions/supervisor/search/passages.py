"""All that a task can be found by, from its row, its log and its repository."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sessions.events import Decided, Event, Notice, Rewound, StateChanged, Summarised, UserMessage
from sessions.reports import MatchKind
from sessions.store import Store
from sessions.store.search_index import Footprint
from sessions.supervisor.search.matching import Findable
from sessions.task import Issue, PullRequest, Task
from sessions.workspace.git import spans
from sessions.workspace.git.gateway import Git
from sessions.workspace.git.spans import CommitSpan
from sessions.workspace.worktree.worktree import saved_ref_of

_KINDS = (UserMessage, Decided, Rewound, StateChanged, Summarised, Notice)


class TaskRecord:
    def __init__(self, store: Store, task: Task) -> None:
        self.task, self._log = task, store.events_among(task.id, _KINDS)

    def passages(self, footprint: Footprint) -> list[Findable]:
        """Those that say the most about a match come first."""
        task, earlier = self.task, list(self._followed_up())
        links: dict[MatchKind, Issue | PullRequest | None] = {"issue": task.issue, "pull request": task.pull_request}
        commits = [*(span.end for span in self.landings), task.pull_request and task.pull_request.merge_commit]
        summaries = [task.summary, *task.summaries, *(text for _, said in earlier for text in said)]
        return [
            *(Findable("commit", commit, is_key=True) for commit in (*footprint.commits, *commits) if commit),
            Findable("id", task.id, is_key=True),
            *(Findable(kind, f"#{link.number}", is_key=True) for kind, link in links.items() if link),
            *(Findable("file", path) for path in footprint.files),
            *(Findable("title", text) for text in (task.title, task.subject, task.part_name) if text),
            *(Findable("summary", text) for text in dict.fromkeys(summaries) if text),
            *(Findable("prompt", text) for text in (task.goal.objective, *(item.text for item in task.goal.items))),
            *(Findable("message", text) for text in (*task.waiting, *self._messages()) if text != task.goal.objective),
            Findable("branch", task.branch),
            *(Findable(kind, link.url) for kind, link in links.items() if link),
        ]

    @property
    def landings(self) -> list[CommitSpan]:
        """Each that still stands and made a commit."""
        found = [span for span, _ in self._followed_up() if span]
        found += [CommitSpan(self.task.landed.before, self.task.landed.after)] if self.task.landed else []
        return [span for span in found if span.start != span.end]

    def _followed_up(self) -> Iterator[tuple[CommitSpan | None, tuple[str, ...]]]:
        """For each merge that more work followed: what landed, and the agent's account of it."""
        own = [event for event in self._log if event.at >= self.task.created_at]  # a fork's log begins with copies
        changes = [place for place, event in enumerate(own) if isinstance(event, StateChanged)]
        for place, following in itertools.pairwise(changes):
            match own[place], own[following]:
                case StateChanged(state="merged") as merge, StateChanged(state="queued"):
                    said = [(), *(event.summaries for event in own[:place] if isinstance(event, Summarised))]
                    yield _landed(own[place - 1], merge), said[-1]

    def _messages(self) -> Iterator[str]:
        """The user's, less those that a rewind has left behind."""
        upto = None
        for event in reversed(self._log):
            match event:
                case _ if event.explorer or (upto is not None and event.seq > upto):
                    pass
                case Rewound():
                    upto = event.upto
                case UserMessage(source="user") | Decided():
                    yield event.text


def footprints(git_dir: str, records: Sequence[TaskRecord]) -> list[Footprint]:
    """It blocks, and raises if the repository cannot be read."""
    git = Git(Path(git_dir), {}).without_hooks().using(GIT_DIR=git_dir)
    tasks, landings = [record.task for record in records], [record.landings for record in records]
    work = [CommitSpan(task.base, task.tree or task.base) for task in tasks]
    branches = [CommitSpan(task.base, f"{saved_ref_of(task.id)}^") for task in tasks]
    landed = set(itertools.chain(*landings))
    files = spans.files_in(git, {*work, *landed})
    commits = spans.commits_in(git, landed) | spans.commits_in(git, branches, "--first-parent")
    return [
        Footprint(
            files=tuple(dict.fromkeys(path for span in (diff, *merges) for path in files[span])),
            commits=tuple(dict.fromkeys(commit for span in (*merges, branch) for commit in commits[span])),
        )
        for diff, branch, merges in zip(work, branches, landings, strict=True)
    ]


def _landed(before: Event, merge: StateChanged) -> CommitSpan | None:
    if merge.landed:
        return CommitSpan(merge.landed.before, merge.landed.after)
    # Earlier releases named the commit only in a notice.
    named = isinstance(before, Notice) and re.match(r"Merged into \S+ as ([0-9a-f]{10})", before.text)
    return CommitSpan(f"{named[1]}^", named[1]) if named else None

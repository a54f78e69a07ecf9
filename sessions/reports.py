"""The supervisor's answers to questions about a repository, a merge or the machine. Only notes are stored."""

from datetime import date
from typing import Literal

from msgspec import Struct

from goals import Goal
from sessions.task import Permissions, Task


class BacklogItem(Struct, frozen=True, kw_only=True):
    title: str
    group: str = ""  # the headings that it stands under, or an issue's number
    goal: Goal | None = None  # of its task, if it is new
    skipped: str | None = None  # why it gets no task
    earlier: str | None = None  # the task that it already has
    discarded: bool = False  # that task was, and `again` would start another


class Backlog(Struct, frozen=True, kw_only=True):
    items: tuple[BacklogItem, ...] = ()  # in the order of the file
    started: tuple[Task, ...] = ()

    @property
    def new(self) -> list[BacklogItem]:
        return [item for item in self.items if not item.skipped]

    @property
    def skipped(self) -> dict[str, list[BacklogItem]]:
        """By their reasons."""
        by_reason: dict[str, list[BacklogItem]] = {}
        for item in self.items:
            if item.skipped:
                by_reason.setdefault(item.skipped, []).append(item)
        return by_reason


class OpenIssue(Struct, frozen=True):
    number: int
    title: str
    labels: tuple[str, ...] = ()
    task: str | None = None  # the latest that was started from it


class FileChange(Struct, frozen=True, kw_only=True):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None = None
    added: int = 0
    removed: int = 0
    binary: bool = False


class Patch(Struct, frozen=True, kw_only=True):
    tree: str  # pass it as `since` to get only what changes after this
    files: tuple[FileChange, ...] = ()
    text: str = ""  # a git patch of `files`, in their order, less those in `too_large`
    too_large: tuple[str, ...] = ()
    generated: dict[str, str] = {}  # the files that tools wrote, and of what kind each is, such as "lock file"
    fingerprints: dict[str, str] = {}  # by path; a file's stays the same for as long as its change does


class MergePreview(Struct, frozen=True, kw_only=True):
    into: str | None
    message: str
    files: tuple[FileChange, ...] = ()  # what the target would gain
    conflicts: tuple[str, ...] = ()
    will_check: bool = False  # the check has yet to pass on the tree that would land
    obstacle: str | None = None  # why the merge would be refused, conflicts aside
    tree: str | None = None  # the task's files that this describes


class MergeResult(Struct, frozen=True, kw_only=True):
    task: Task
    refusal: str | None = None
    resolvable: bool = False  # a conflict or a failed check, which the task's agent could take on


class DiscardPreview(Struct, frozen=True, kw_only=True):
    files: tuple[FileChange, ...] = ()
    ignored: tuple[str, ...] = ()  # moved to the trash
    caches: tuple[str, ...] = ()  # deleted
    dependants: tuple[str, ...] = ()  # the ids of tasks that wait for it, which fail until it is restored
    obstacle: str | None = None
    tree: str | None = None  # the task's files that this describes; None while it is at work on them


class Published(Struct, frozen=True, kw_only=True):
    remote: str
    branch: str
    url: str | None = None  # of the pull request
    note: str | None = None  # why there is none, or why its text was not refreshed
    failed: bool = False  # the branch was pushed, but `gh` failed


class McpServer(Struct, frozen=True, kw_only=True):
    """One that a repository declares."""

    name: str
    file: str
    text: str  # its command and variables, or its address and headers, as written
    remote: bool = False


class RepositoryInfo(Struct, frozen=True, kw_only=True):
    root: str
    git_dir: str
    branch: str | None
    branches: tuple[str, ...] = ()
    commands: dict[str, str] = {}  # setup, check, run and teardown, from .agent-view.toml
    digest: str = ""  # of that file and the servers; pass it to `trust` to approve only what was shown
    trusted: bool = True  # of the commands; no task starts until they are
    servers: tuple[McpServer, ...] = ()
    servers_trusted: bool = True  # until they are, tasks go without them
    server_problems: tuple[str, ...] = ()  # why a file or an entry is not among them


class SharedNote(Struct, frozen=True, kw_only=True):
    """What one task of a repository, or its user, has left for the others."""

    key: str
    text: str
    version: int  # one more with each change
    task: str | None  # that wrote this version; None if the user did
    written_at: float

    @property
    def author(self) -> str:
        return f"task {self.task}" if self.task else "the user"


class DiskEntry(Struct, frozen=True, kw_only=True):
    kind: Literal["worktree", "trash", "output", "sandbox", "checkpoints", "spare", "team"]
    task: str  # of a spare, its own id
    title: str
    bytes: int
    freeable: bool


class Endpoint(Struct, frozen=True, kw_only=True):
    """A place to get models from, as the set-up screen offers, tries and saves it."""

    name: str
    api: Literal["chat", "responses", "messages"] = "chat"
    base_url: str | None = None
    key_variable: str | None = None


class ServeSettings(Struct, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: int = 0  # any free one
    url: str | None = None  # of a proxy that leads there


class Settings(Struct, frozen=True, kw_only=True):
    """What a task dispatched from here would get, and what else it could choose."""

    config_file: str
    model: str | None = None
    agent: str | None = None  # the default outside agent, if the user chose one in place of a model
    problem: str | None = None  # why nothing can be dispatched yet
    models: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()  # found in the environment and the config
    permissions: Permissions = "ask"
    sandbox_problem: str | None = None
    theme: str | None = None
    keys: dict[str, str] = {}  # dashboard action to key
    agent_permissions: dict[str, Permissions] = {}  # what each agent gets in place of `permissions`
    missing_adapters: dict[str, str] = {}  # an agent that is installed without its adapter, to the install command
    serve: ServeSettings = ServeSettings()


class Finding(Struct, frozen=True):
    """One line of `doctor` or `init`."""

    subject: str
    level: Literal["ok", "warning", "error"]
    text: str
    output: str = ""  # of the command that failed


class Trial(Struct, frozen=True, kw_only=True):
    """A repository's commands, and what trying them has shown so far."""

    commands: dict[str, str]
    findings: tuple[Finding, ...] = ()
    activity: str | None = None  # what is being tried; None at the end
    written: str | None = None  # the file that now holds them; None at the end if the set-up failed


class Spending(Struct, frozen=True):
    cost: float | None = None  # US dollars; None where no price is known
    tokens: int = 0
    unpriced: bool = False  # some of the tokens have no known price, so `cost` is only the least that it can be

    def __add__(self, other: "Spending") -> "Spending":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Spending(sum(costs) if costs else None, self.tokens + other.tokens, self.unpriced or other.unpriced)


class DailyCost(Struct, frozen=True):
    spent: Spending  # today, by all tasks of all repositories
    limit: float | None = None

    @property
    def reached(self) -> bool:
        return self.limit is not None and round(self.spent.cost or 0, 9) >= self.limit


class DaySpending(Struct, frozen=True, kw_only=True):
    day: date
    spent: Spending
    tasks: dict[str, Spending]  # by id; a lead's includes its parts'


class ReportLine(Struct, frozen=True, kw_only=True):
    task: Task
    spent: Spending = Spending()  # since the report's start, with its parts


class DayReport(Struct, frozen=True, kw_only=True):
    """Each task is in it once, by how it stands now, and the latest change comes first."""

    since: float
    waiting: tuple[ReportLine, ...] = ()  # for the user, for however long
    failed: tuple[ReportLine, ...] = ()
    finished: tuple[ReportLine, ...] = ()
    landed: tuple[ReportLine, ...] = ()
    working: tuple[ReportLine, ...] = ()
    set_aside: tuple[ReportLine, ...] = ()  # stopped or discarded
    days: tuple[DaySpending, ...] = ()
    spent: Spending = Spending()
    today: DailyCost = DailyCost(Spending())  # of all repositories, whatever the report covers


MatchKind = Literal["id", "title", "prompt", "message", "summary", "file", "commit", "branch", "issue", "pull request"]


class Match(Struct, frozen=True, kw_only=True):
    kind: MatchKind
    text: str  # of a long one, the part around what was sought


class FoundTask(Struct, frozen=True, kw_only=True):
    task: Task
    matches: tuple[Match, ...]


class Carried(Struct, frozen=True, kw_only=True):
    """A task that was exported or imported."""

    task: Task
    place: str  # the path or address of its export, which a lead shares with its parts
    notes: tuple[str, ...] = ()  # what did not travel, or is not as it was
    new: bool = True  # false if the export was already here, and so nothing was imported

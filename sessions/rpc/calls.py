"""Every call that a client can make, with the type of its result. `Client` says what each one does."""

from goals import Goal, Status
from sessions import reports
from sessions.events import Checkpoint, CheckRan, Event, Update
from sessions.rpc.call import Call, StreamCall
from sessions.task import Options, Strategy, Task

# Starting and watching


class Dispatch(Call[list[Task]], frozen=True):
    prompt: str
    options: Options


class StartBacklog(Call[reports.Backlog], frozen=True, tag="batch"):
    text: str
    options: Options
    file: str | None = None
    dry_run: bool = False
    again: bool = False


class ListIssues(Call[list[reports.OpenIssue]], frozen=True, tag="issues"):
    pass


class StartIssues(Call[reports.Backlog], frozen=True):
    options: Options
    issues: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    prompt: str = ""
    dry_run: bool = False
    again: bool = False


class ListTasks(Call[list[Task]], frozen=True, tag="tasks"):
    closed: bool = False
    everywhere: bool = False


class GetTask(Call[Task], frozen=True, tag="task"):
    task: str


class GetEvents(Call[list[Event]], frozen=True, tag="events"):
    open_ended = True

    task: str
    after: int = 0
    before: int | None = None
    last: int | None = None


class GetChecks(Call[list[CheckRan]], frozen=True, tag="checks"):
    open_ended = True

    task: str


class GetOutput(Call[str], frozen=True, tag="output"):
    task: str
    name: str


class GetDiff(Call[reports.Patch], frozen=True, tag="diff"):
    task: str
    since: str | None = None
    context: int = 3
    path: str | None = None


class Wait(StreamCall[list[Task]], frozen=True):
    tasks: tuple[str, ...]
    timeout: float | None = None


class Watch(StreamCall[Update], frozen=True):
    open_ended = True

    everywhere: bool = False
    history: int = 100


class Follow(StreamCall[Update], frozen=True):
    open_ended = True

    task: str
    after: int = 0


# Catching up


class GetReport(Call[reports.DayReport], frozen=True, tag="report"):
    since: float | None = None
    everywhere: bool = False


class Find(Call[list[reports.FoundTask]], frozen=True):
    text: str
    everywhere: bool = False
    limit: int = 100


class MarkRead(Call[list[Task]], frozen=True):
    tasks: tuple[str, ...] = ()
    everywhere: bool = False


# Steering


class Continue(Call[Task], frozen=True, tag="continue_"):
    task: str
    message: str = ""
    model: str | None = None
    pending: str | None = None
    attach: tuple[str, ...] = ()


class Approve(Call[Task], frozen=True):
    task: str
    always: bool = False
    plan: str | None = None
    pending: str | None = None


class Deny(Call[Task], frozen=True):
    task: str
    reason: str = ""
    pending: str | None = None


class Stop(Call[Task], frozen=True):
    task: str


class Rename(Call[Task], frozen=True):
    task: str
    title: str


class RunCheck(Call[CheckRan], frozen=True, tag="check"):
    task: str
    command: str | None = None


class RunSetup(Call[CheckRan], frozen=True, tag="setup"):
    task: str


class Review(Call[Task], frozen=True):
    task: str
    model: str | None = None


class TryApp(StreamCall[Task], frozen=True):
    task: str


class StopApp(Call[Task], frozen=True):
    task: str


# The Goal


class AddItem(Call[Task], frozen=True):
    task: str
    text: str
    check: str | None = None


class ChangeItem(Call[Task], frozen=True):
    task: str
    item: int
    text: str | None = None
    status: Status | None = None
    check: str | None = None
    position: int | None = None


class RemoveItem(Call[Task], frozen=True):
    task: str
    item: int


class SplitItem(Call[Task], frozen=True):
    task: str
    item: int
    later: bool = False


class SetNotes(Call[Task], frozen=True):
    task: str
    notes: str


class AddNote(Call[Task], frozen=True):
    task: str
    text: str


class ReviseGoal(Call[Task], frozen=True):
    task: str
    shown: Goal
    edited: str


# Going back and trying again


class GetCheckpoints(Call[list[Checkpoint]], frozen=True, tag="checkpoints"):
    task: str


class Rewind(Call[Checkpoint], frozen=True):
    task: str
    checkpoint: int


class Fork(Call[Task], frozen=True):
    task: str
    checkpoint: int | None = None


class Retry(Call[list[Task]], frozen=True):
    task: str
    attempts: int = 2


class SaveSkill(Call[str], frozen=True):
    task: str


# Landing


class PreviewMerge(Call[reports.MergePreview], frozen=True):
    task: str
    into: str | None = None


class Merge(Call[list[reports.MergeResult]], frozen=True):
    tasks: tuple[str, ...]
    into: str | None = None
    strategy: Strategy = "squash"
    message: str | None = None
    resolve: bool = False
    one_by_one: bool = False
    trees: tuple[str | None, ...] = ()  # none, or one for each task


class CallOff(Call[list[Task]], frozen=True):
    tasks: tuple[str, ...]


class SetAutoMerge(Call[Task], frozen=True, tag="auto_merge"):
    task: str
    on: bool = True


class Unmerge(Call[Task], frozen=True):
    task: str


class Publish(Call[reports.Published], frozen=True):
    task: str
    remote: str | None = None
    follow: bool | None = None
    draft: bool = False
    anyway: bool = False


class Unfollow(Call[Task], frozen=True):
    task: str


class Sync(Call[list[Task]], frozen=True):
    everywhere: bool = False


class PreviewDiscard(Call[reports.DiscardPreview], frozen=True):
    task: str


class Discard(Call[Task], frozen=True):
    task: str
    tree: str | None = None


class Restore(Call[Task], frozen=True):
    task: str


# To and from other machines. A place is a folder, which may be relative to the caller's, or an s3:// address.


class Export(Call[list[reports.Carried]], frozen=True):
    tasks: tuple[str, ...]
    place: str


class Import(Call[list[reports.Carried]], frozen=True, tag="import_"):
    place: str


# The repository and the machine


class GetRepository(Call[reports.RepositoryInfo], frozen=True, tag="repository"):
    pass


class ListFiles(Call[list[str]], frozen=True, tag="files"):
    task: str | None = None


class Propose(Call[dict[str, str]], frozen=True):
    pass


class Init(StreamCall[reports.Trial], frozen=True):
    commands: dict[str, str] | None = None


class Trust(Call[reports.RepositoryInfo], frozen=True):
    digest: str | None = None


class ListGrants(Call[list[str]], frozen=True, tag="grants"):
    pass


class Revoke(Call[list[str]], frozen=True):
    prefix: str


class ListSharedNotes(Call[list[reports.SharedNote]], frozen=True, tag="shared_notes"):
    pass


class GetSharedNote(Call[reports.SharedNote], frozen=True, tag="shared_note"):
    key: str


class WriteSharedNote(Call[reports.SharedNote], frozen=True):
    key: str
    text: str
    version: int | None = None


class DeleteSharedNote(Call[reports.SharedNote], frozen=True):
    key: str
    version: int | None = None


class MeasureDisk(Call[list[reports.DiskEntry]], frozen=True, tag="disk"):
    open_ended = True


class Clean(Call[int], frozen=True):
    tasks: tuple[str, ...]
    checkpoints: bool = False  # the first release's clients are not shown them


class GetSettings(Call[reports.Settings], frozen=True, tag="settings"):
    pass


class ListModels(Call[list[str]], frozen=True):
    endpoint: reports.Endpoint


class TryModel(Call[None], frozen=True):
    endpoint: reports.Endpoint
    model: str


class TryAgent(Call[reports.Finding], frozen=True):
    agent: str


class SaveSettings(Call[reports.Settings], frozen=True):
    endpoint: reports.Endpoint | None = None
    model: str | None = None
    agent: str | None = None
    theme: str | None = None


class Examine(Call[list[reports.Finding]], frozen=True, tag="doctor"):
    pass


class GetDailyCost(Call[reports.DailyCost], frozen=True, tag="daily_cost"):
    pass


class TryNotifiers(StreamCall[list[reports.Finding]], frozen=True):
    pass


class GetPid(Call[int], frozen=True, tag="pid"):
    pass


class ShutDown(StreamCall[int], frozen=True):
    pass

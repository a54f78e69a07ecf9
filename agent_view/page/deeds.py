"""What the page's forms ask for. Each names the question or the files that the user saw, and holds only for those."""

from collections.abc import Sequence

from msgspec import Struct

from agent_view import labels
from agent_view.page import commenting
from agent_view.page.receipts import Receipt
from agent_view.page.screens import controls
from agent_view.page.uploads import Upload, on_disk
from agent_view.views.wording import quoted
from sessions.client import AgentViewError, Client, Options
from sessions.errors import OutdatedError
from sessions.task import Strategy
from sessions.text import count, snake_case


def _verb(name: str) -> str:
    return snake_case(name.removeprefix("_Do"))


class _Do(Struct, frozen=True, kw_only=True, tag_field="do", tag=_verb):
    pass


class _DoStart(_Do, frozen=True):
    text: str
    files: Sequence[Upload] = ()
    check: str = ""
    worker: str = ""  # "model NAME" or "agent NAME"
    plan: bool = False
    review: bool = False
    lead: bool = False

    def run(self, client: Client) -> Receipt:
        kind, _, name = self.worker.partition(" ")
        with on_disk(self.files) as paths:
            options = Options(
                attach=paths,
                check=self.check.strip() or None,
                models=(name,) if kind == "model" else (),
                agent=name if kind == "agent" else None,
                plan=self.plan,
                review=self.review,
                lead=self.lead,
            )
            task = client.run(self.text, options)
        return Receipt("\n".join(labels.dispatch_warnings([task])), go=controls.address(task.id))


class _DoMessage(_Do, frozen=True):
    task: str
    pending: str
    text: str
    files: Sequence[Upload] = ()

    def run(self, client: Client) -> Receipt:
        if not (self.text.strip() or self.files):
            raise AgentViewError("Write a message first.")
        with on_disk(self.files) as paths:
            client.continue_(self.task, self.text, pending=self.pending, attach=paths)
        return Receipt()


class _DoAnswer(_Do, frozen=True):
    """With one of the suggested answers or, to a task that has paused, with none."""

    task: str
    pending: str
    text: str = ""

    def run(self, client: Client) -> Receipt:
        client.continue_(self.task, self.text, pending=self.pending)
        return Receipt()


class _DoApprove(_Do, frozen=True):
    task: str
    pending: str
    always: bool = False
    plan: str | None = None

    def run(self, client: Client) -> Receipt:
        if self.plan is not None and not self.plan.strip():
            raise AgentViewError("The plan is empty. Write one, or deny it.")
        client.approve(self.task, always=self.always, plan=self.plan, pending=self.pending)
        return Receipt()


class _DoDeny(_Do, frozen=True):
    task: str
    pending: str

    def run(self, client: Client) -> Receipt:
        client.deny(self.task, pending=self.pending)
        return Receipt()


class _DoStop(_Do, frozen=True):
    task: str

    def run(self, client: Client) -> Receipt:
        client.stop(self.task)
        return Receipt()


class _DoRetry(_Do, frozen=True):
    task: str

    def run(self, client: Client) -> Receipt:
        return Receipt(f"Started {count(len(client.retry(self.task)), 'new attempt')}.")


class _DoCheck(_Do, frozen=True):
    task: str

    def run(self, client: Client) -> Receipt:
        ran = client.check(self.task)
        said = f"The check of {quoted(client.task(self.task))} {'passed' if ran.passed else 'failed'}."
        return Receipt(said, refused=not ran.passed)


class _DoReview(_Do, frozen=True):
    task: str

    def run(self, client: Client) -> Receipt:
        task = client.review(self.task)
        return Receipt(f"The reviewer of {quoted(task)} has {count(len(task.review or ()), 'finding')}.")


class _DoMerge(_Do, frozen=True):
    task: str
    tree: str
    strategy: Strategy = "squash"
    message: str = ""
    proposed: str = ""  # the message before the user's edits
    resolve: bool = False

    def run(self, client: Client) -> Receipt:
        edited = self.message if self.message.split() != self.proposed.split() and self.strategy != "rebase" else None
        (result,) = client.merge(
            self.task, tree=self.tree, strategy=self.strategy, message=edited, resolve=self.resolve
        )
        if result.refusal:
            raise AgentViewError(f"{quoted(result.task)} was not merged. {result.refusal}")
        return Receipt(f"Merged {quoted(result.task)}.", offer=controls.unmerge(result.task, "Undo"))


class _DoUnmerge(_Do, frozen=True):
    task: str
    commit: str

    def run(self, client: Client) -> Receipt:
        if (landed := client.task(self.task).landed) and landed.after != self.commit:
            raise OutdatedError("It has been merged again since. Look at the task again.")
        return Receipt(f"Unmerged {quoted(client.unmerge(self.task))}.")


class _DoDiscard(_Do, frozen=True):
    task: str
    tree: str

    def run(self, client: Client) -> Receipt:
        task = client.discard(self.task, tree=self.tree or None)
        return Receipt(f"Discarded {quoted(task)}.", offer=controls.deed("Undo", "restore", task))


class _DoRestore(_Do, frozen=True):
    task: str

    def run(self, client: Client) -> Receipt:
        return Receipt(f"Restored {quoted(client.restore(self.task))}.")


class _DoComment(_Do, frozen=True):
    task: str
    path: str
    fingerprint: str
    line: int
    text: str

    def run(self, client: Client) -> Receipt:
        commenting.add(client, self.task, self.path, self.fingerprint, self.line, self.text)
        return Receipt()


class _DoUncomment(_Do, frozen=True):
    task: str
    comment: str

    def run(self, client: Client) -> Receipt:
        commenting.remove(client, self.task, [self.comment])
        return Receipt()


class _DoSendComments(_Do, frozen=True):
    task: str
    pending: str
    comments: str  # their names

    def run(self, client: Client) -> Receipt:
        sent = commenting.send(client, self.task, self.pending, self.comments.split())
        return Receipt(f"Sent {count(sent, 'comment')}.", go=controls.address(self.task))


Deed = (
    _DoStart
    | _DoMessage
    | _DoAnswer
    | _DoApprove
    | _DoDeny
    | _DoStop
    | _DoRetry
    | _DoCheck
    | _DoReview
    | _DoMerge
    | _DoUnmerge
    | _DoDiscard
    | _DoRestore
    | _DoComment
    | _DoUncomment
    | _DoSendComments
)

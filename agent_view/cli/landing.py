"""Commands that land a task's work, or put it away."""

from typing import Annotated

import typer

from agent_view import teams
from agent_view.cli.arguments import JsonFlag, TaskId, TaskIds, Yes, confirm
from agent_view.cli.output import print_json, tell
from agent_view.cli.running import report
from sessions import lifecycle
from sessions.client import AgentViewError, Client
from sessions.task import Landed, Strategy, Task
from sessions.text import count, listing


def merge(
    tasks: TaskIds,
    resolve: Annotated[
        bool, typer.Option("--resolve", help="Hand a conflict or a failed check to the task's agent.")
    ] = False,
    into: Annotated[str | None, typer.Option(metavar="BRANCH", help="Land on this branch instead.")] = None,
    strategy: Annotated[Strategy, typer.Option(metavar="HOW", help="One of squash, merge and rebase.")] = "squash",
    message: Annotated[str | None, typer.Option(metavar="TEXT", help="The commit's message.")] = None,
    one_by_one: Annotated[
        bool, typer.Option("--one-by-one", help="Check every commit, not only a batch's last.")
    ] = False,
    tree: Annotated[
        list[str] | None,
        typer.Option(metavar="TREE", help="Land only this tree, from `diff --json`. Repeat it for each task."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Land tasks on your branch, once their checks pass there.

    They land in the order given. Your uncommitted changes stay as they are, and a refusal changes nothing. Ctrl+C calls
    the merge off, and `unmerge` takes it back.
    """
    client = Client()
    try:
        results = client.merge(
            *tasks, into=into, strategy=strategy, message=message, resolve=resolve, one_by_one=one_by_one, tree=tree
        )
    except KeyboardInterrupt:
        _call_off(client, tasks)
        raise
    for result in results:
        task = result.task
        if result.refusal:
            tell(f"{task.id} was not merged. {result.refusal}")
        elif task.landed:
            tell(_landing(task, task.landed))
            if task.left_out:
                tell(f"  It landed without {listing(task.left_out)}, which git does not take. That is in the trash.")
            if task.review_blocks:
                tell(f"  Its reviewer's findings stand: agent-view show {task.id}")
            if task.doubt:
                tell(f"  {task.doubt}")
    if json:
        print_json(results)
    raise typer.Exit(1 if any(result.refusal for result in results) else 0)


def _call_off(client: Client, names: list[str]) -> None:
    try:
        tasks = client.call_off(*names)
    except KeyboardInterrupt:
        tell(f"The merge may go on. To call it off: agent-view stop {' '.join(names)}")
        raise
    for task in tasks:
        if task.landed:
            tell(_landing(task, task.landed))
        elif task.refusal:
            tell(f"{task.id} was not merged. {task.refusal}")
        else:
            tell(f"Called off the merge of {task.id}: {task.title}")


def _landing(task: Task, landed: Landed) -> str:
    if landed.before == landed.after:
        return f"Closed {task.id} with no commit, as {landed.into} already had all of its work: {task.title}"
    return f"Merged {task.id} into {landed.into} as {landed.after[:8]}: {task.title}"


def unmerge(task: TaskId, json: JsonFlag = False) -> None:
    """Take a merge back.

    Later or pushed commits are never rewritten: where there are any, a revert is added. The task is open again.
    """
    report(Client().unmerge(task), json)


def discard(tasks: TaskIds, yes: Yes = False, json: JsonFlag = False) -> None:
    """Put tasks away unmerged. You can restore them later.

    The work is saved, and then the worktree and the branch are removed.
    """
    client = Client()
    found = [lifecycle.require(client.task(name), "discard") for name in tasks]
    going = {task.id for task in found}
    awaited = yes and any(other.depends_on and other.state == "queued" for other in client.tasks(everywhere=True))
    shown: dict[str, str | None] = {}
    for task in found if awaited or not yes else []:  # what becomes of other tasks is worth saying even with --yes
        preview = client.preview_discard(task.id)
        if preview.obstacle:
            raise AgentViewError(preview.obstacle)
        shown[task.id] = None if yes else preview.tree
        ignored = f"; to the trash: {', '.join(preview.ignored)}" if preview.ignored else ""
        tell(f"{task.id} {task.title}: {count(len(preview.files), 'changed file')}{ignored}")
        if carried := teams.carried(task, "discarded"):
            tell(f"  {carried}")
        if stranded := teams.stranded(other for other in preview.dependants if other not in going):
            tell(f"  {stranded}")
    confirm(f"Discard {count(len(found), 'task')}?", yes)
    discarded = []
    for task in found:
        discarded.append(client.discard(task.id, tree=shown.get(task.id)))
        tell(f"Discarded {task.id}. To undo that: agent-view restore {task.id}")
    if json:
        print_json(discarded)


def restore(task: TaskId, json: JsonFlag = False) -> None:
    """Bring back a discarded task.

    It gets back its branch, its worktree and its ignored files.
    """
    report(Client().restore(task), json)

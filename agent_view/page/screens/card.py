"""What ends a transcript: what the task is doing, or how things stand and what the user can do about it."""

from collections.abc import Iterator

from agent_view import teams
from agent_view.page.nodes import Child, Node, classes, h
from agent_view.page.screens.controls import address, deed, opener, outside, part
from agent_view.page.screens.listing import state_sign
from agent_view.page.screens.markdown import prose
from agent_view.views import groups, resting, standing
from agent_view.views.resting import Choice
from sessions.lifecycle import obstacle, pending_id
from sessions.task import Pending, Task
from sessions.text import count, one_line, spelled_out


def ending(task: Task, tasks: teams.Tasks) -> Node | None:
    if task.active:
        return _doing(task, tasks)
    if task.closed:
        return h("p.ending", _pull(task), key="closed") if task.pull_request else None
    return h(
        f"section.card.{classes(groups.tone(task))}",
        h("h3", resting.card_heading(task)),
        h("div.says", _pending(task.pending) if task.pending else _outcome(task)),
        (h("p.warning", f"⚠ {text}") for text in standing.warnings(task, tasks)),
        h("div.choices", _choices(task), key="choices"),
        key=f"card {pending_id(task)} {task.state}",
        data_fresh=True,
    )


def _doing(task: Task, tasks: teams.Tasks) -> Node:
    waiting = task.waits_for_parts or task.state == "queued"
    text = standing.status_line(task, tasks) if waiting or task.retry_at else one_line(task.activity or "working")
    stop = opener("Stop", part("more", task=task.id)) if task.open_parts else deed("Stop", "stop", task)
    asking = (
        h("a.button.main", f"Go to {teams.name(each)}", href=address(each.id)) for each in teams.in_need(task, tasks)
    )
    line = h(f"div.doing.{classes(groups.tone(task))}", state_sign(task), h("span", text), stop, key="line")
    return h("div.ending", line, h("div.choices", asking), key="doing", data_fresh=True)


def _pending(pending: Pending) -> Child:
    if pending.kind == "approval":
        return [pending.reason and h("p", pending.reason), h("pre.command", spelled_out(pending.text))]
    if pending.kind == "plan":
        steps = [h("p.muted", count(len(pending.options), "step")), h("ol", (h("li", it) for it in pending.options))]
        return [prose(pending.text), steps if pending.options else None]
    return h("p", pending.text, dir="auto")


def _outcome(task: Task) -> Iterator[Child]:
    if task.state == "done":
        yield h("p.muted", resting.proof(task))
    if task.error:
        yield h("p.error" if task.state == "done" else "p", task.error)
    if task.pull_request:
        yield h("p", resting.pull_news(task), " ", _pull(task))
    if task.state == "done" and task.summary:
        yield prose(task.summary)


def _pull(task: Task) -> Node | None:
    pull = task.pull_request
    return outside(f"Open #{pull.number}", pull.url) if pull else None


def _choices(task: Task) -> Iterator[Child]:
    yield (_control(task, choice) for choice in resting.choices(task))
    if task.state == "done" and not obstacle(task, "stop") and task.merging:
        yield deed("Call off the merge", "stop", task)


def _control(task: Task, choice: Choice) -> Node | None:
    """None for a reply, which is written just below, and for what only the terminal can do."""
    label, pending = spelled_out(choice.label), pending_id(task)
    match choice.command:
        case "answer":
            return deed(label, "answer", task, pending=pending, text="".join(choice.arguments))
        case "approve":
            return deed(label, "approve", task, "main", pending=pending)
        case "approve_always":
            return deed(label, "approve", task, pending=pending, always="true")
        case "reply" if not obstacle(task, "decide"):
            return deed("Deny", "deny", task, pending=pending)
        case "edit_plan":
            return opener(label, part("plan", task=task.id, name=pending))
        case "retry" | "check" | "review":
            return deed(label, choice.command, task)
        case "resolve":
            return opener(label, part("merge", task=task.id))
        case "diff" | "goal":
            return h("a.button", label, href=address(task.id, choice.command))
    return None

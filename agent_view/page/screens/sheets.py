"""The small sheets: a task's other actions, a comment, a plan to edit, a whole output."""

from agent_view import teams
from agent_view.page.nodes import Child, Node, h
from agent_view.page.screens.controls import buttons, deed, form, opener, part, sheet
from agent_view.views.diffs.notes import Comment
from agent_view.views.diffs.patch import FileDiff
from goals.markdown import write_plan
from sessions.lifecycle import Action, obstacle
from sessions.task import Pending, Task
from sessions.text import as_displayed, one_line


def more(task: Task) -> list[Node]:
    """An action that cannot be taken says why."""

    def offer(action: Action, label: str, *, asks_first: bool = False, note: str = "") -> Child:
        if found := obstacle(task, action):
            return h("li", h("button", label, disabled=True), h("small", f"It {found.fact}."))
        control = opener(label, part(action, task=task.id)) if asks_first else deed(label, action, task)
        return h("li", control, note and h("small", note))

    if task.closed:
        offers = [offer("unmerge", "Unmerge", asks_first=True), offer("restore", "Restore")]
    else:
        offers = [
            offer("stop", "Stop", note=teams.carried(task, "stopped")),
            offer("check", "Run the check") if task.check else None,
            offer("review", "Have it reviewed"),
            offer("merge", "Merge", asks_first=True),
            offer("discard", "Discard", asks_first=True),
        ]
    return sheet(one_line(task.title), h("ul.menu", offers))


def comment(task: Task, file: FileDiff, line: int, about: Comment) -> list[Node]:
    text = h("textarea", name="text", rows="3", aria_label="Comment", autofocus=True, dir="auto")
    asked = form(
        "comment",
        about.quoted and h("pre.accent", about.quoted),
        text,
        buttons(h("button.main", "Add comment")),
        draft=f"comment {task.id} {about.path}",  # not by the line, which may be rewritten meanwhile
        task=task.id,
        path=about.path,
        fingerprint=file.fingerprint,
        line=str(line),
    )
    return sheet(f"Comment on {one_line(about.place)}", asked)


def plan(task: Task, pending: Pending) -> list[Node]:
    text = h("textarea.code", write_plan(pending.text, pending.options), name="plan", rows="14", aria_label="Plan")
    go = buttons(h("button.main", "Approve this plan"))
    asked = form("approve", text, go, draft=f"plan {task.id} {pending.id}", task=task.id, pending=pending.id)
    return sheet("Edit the plan", asked)


def output(text: str) -> list[Node]:
    return sheet("Whole output", h("pre", as_displayed(text), tabindex="0"))

"""One task: its heading, its four panes, and beneath them what the user can do."""

from agent_view import labels, teams
from agent_view.page.nodes import Child, Node, classes, h
from agent_view.page.screens import activity, checks, controls, diff, goal
from agent_view.page.screens.controls import address, glyph, opener, part
from agent_view.views import groups, resting
from agent_view.views.log.transcript import Transcript
from agent_view.views.phrases import diff_figures
from sessions.lifecycle import obstacle, pending_id
from sessions.task import Task
from sessions.text import one_line, spelled_out

_HINTS = {  # what a message would do, in the room that a phone has
    "question": "Write an answer",
    "approval": "Deny, and say why",
    "plan": "Ask for changes",
    "active": "Steer the agent",
    "merging": "Stop merging, and add",
}


def greeting() -> Node:
    return h(
        "main.blank",
        h("h2", "Hand a job to an agent"),
        h("p.muted", "Each task gets its own worktree and branch, and goes on when you close this page."),
        opener("Start a task", part("new")),
        key="greeting",
    )


def missing(why: str) -> Node:
    return h("main.blank", h("p", why), h("a.button", "Back to the tasks", href="#/"), key="missing")


def screen(task: Task, transcript: Transcript, tasks: teams.Tasks, waiting: set[str], last: int) -> Node:
    """`waiting` has the ids of all tasks that need the user. It shows the `last` entries, or with 0 all."""
    return h(
        "main.task",
        _header(task, tasks),
        _pane("activity", activity.entries(task, transcript, tasks, last), data_sticks=True),
        _pane("diff", diff.pane(task)),
        _pane("checks", checks.pane(task, tasks)),
        _pane("goal", goal.pane(task, tasks)),
        h("div.dock", _asked(task), _actions(task), _composer(task), key="dock"),
        _tabs(task, waiting),
        key=task.id,
        data_unread=task.unread,
        data_standing=controls.standing(task),
    )


def _pane(name: str, content: Child, *, data_sticks: bool = False) -> Node:
    label = name.capitalize()
    return h(
        f"section.scroller.pane.{name}", content, key=name, aria_label=label, tabindex="0", data_sticks=data_sticks
    )


def _header(task: Task, tasks: teams.Tasks) -> Node:
    lead = teams.lead_of(task, tasks)
    name: Child = task.title
    if lead:
        name = [h("a", one_line(lead.title, 30), href=address(lead.id)), " › ", teams.name(task)]
    state = h(f"span.badge.{classes(groups.tone(task))}", labels.state(task))
    route = one_line(f"{task.branch} → {task.target}" if task.target else task.branch)
    return h(
        "header",
        h("h2", name, tabindex="-1"),
        h("p", state, h("span.route", route)),
        opener("⋯", part("more", task=task.id), "icon", aria_label="More actions"),
        key="header",
    )


def _tabs(task: Task, waiting: set[str]) -> Node:
    def tab(name: str, key: str, note: Child) -> Node:
        label = [h("span", name.capitalize()), h("small", note)]
        return h("a", label, key=name, href=address(task.id, name), data_tab=name, data_key=key)

    others = len(waiting - {task.id})
    back = [h("span", glyph("‹"), "Tasks"), h("small.warning", f"{others} waiting" if others else "")]
    return h(
        "nav.tabs",
        h("a.back", back, key="back", href="#/", data_key="Escape"),
        tab("activity", "a", h("span.warning", "needs you") if task.pending else None),
        tab("diff", "d", diff_figures(task.diff)),
        tab("checks", "C", checks.brief(task)),
        tab("goal", "g", labels.progress(task)),
        key="tabs",
        aria_label="Views of the task",
    )


def _asked(task: Task) -> Node | None:
    """For the tabs that lack its card, since a message or a comment sent from there answers it too."""
    if not task.pending:
        return None
    heading, words = h("b.warning", resting.card_heading(task)), spelled_out(one_line(task.pending.text, 300))
    return h("a.asked", heading, " ", words, key="asked", href=address(task.id, "activity"))


def _actions(task: Task) -> Node | None:
    """Those that end a task, or take that back. The others are on its card, and behind "More actions"."""
    if task.closed and not obstacle(task, "restore"):
        offered = [controls.deed("Restore", "restore", task)]
    elif task.closed and not obstacle(task, "unmerge"):
        offered = [opener("Unmerge", part("unmerge", task=task.id))]
    elif task.state == "done" and not (obstacle(task, "merge") or task.landing_by_itself):
        look = "main" if task.ready and not task.in_review else ""
        offered = [
            opener("Discard", part("discard", task=task.id), data_key="x"),
            opener("Merge", part("merge", task=task.id), look, data_key="m"),
        ]
    else:
        return None
    return h("div.buttons", offered, key=f"actions {task.state}", data_fresh=True)


def _composer(task: Task) -> Node | None:
    if obstacle(task, "continue"):
        return None
    stage = "active" if task.active else "merging" if task.merging else ""
    hint = _HINTS.get(task.pending.kind if task.pending else stage, "What to do next")
    return controls.form(
        "message",
        controls.picked_files(),
        controls.file_picker(glyph("+"), "Attach a photo"),
        h("textarea", name="text", rows="1", placeholder=hint, aria_label="Message", data_key="c", dir="auto"),
        h("button", "Send"),
        look="composer",
        draft=f"message {task.id}",
        task=task.id,
        pending=pending_id(task),
    )

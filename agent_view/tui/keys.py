"""Every dashboard command in one table, which gives the bindings, the footer, the help and the palette."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from textual.binding import Binding, BindingType
from textual.keys import format_key

from agent_view.verdict import verdict
from sessions.task import Task

Obstacle = Callable[[Task], str | None]

_KEY_NAMES = {"enter": "enter", "pageup": "pgup", "pagedown": "pgdn"}


class Command(NamedTuple):
    name: str  # in `[dashboard.keys]`
    key: str  # empty if only the palette offers it
    label: str
    help: str
    obstacle: Obstacle | None = None  # for a command that acts on a task: why it cannot act on this one
    carried_out_by: str = "screen.{}"

    @property
    def action(self) -> str:
        """A command that acts on a task goes to the method of `Actions` that has its name."""
        return ("screen.act('{}')" if self.obstacle else self.carried_out_by).format(self.name)


_app = partial(Command, carried_out_by="app.{}")
_tab = partial(Command, carried_out_by="screen.tab('{}')")


def _always(task: Task) -> None:
    return None


def _kept(task: Task) -> str | None:
    return "This task was discarded. Restore it first." if task.state == "discarded" else None


def _open(task: Task) -> str | None:
    return f"This task is already {task.state}." if task.closed else None


def _at_rest(task: Task) -> str | None:
    return "This task is still at work. Wait for it, or stop it first." if task.active else _open(task)


def _mergeable(task: Task) -> str | None:
    if task.pending:
        return "This task is waiting for you. Answer it, or stop it, before you merge it."
    return "This task is already being merged." if task.merging else _at_rest(task)


def _stoppable(task: Task) -> str | None:
    return None if task.active or task.pending else f"This task is {task.state}, so there is nothing to stop."


def _retriable(task: Task) -> str | None:
    stalled = task.pending is not None and task.pending.kind == "stalled"
    return None if stalled or task.state == "failed" else "Only a failed or stalled task can be retried."


def _restorable(task: Task) -> str | None:
    return None if task.closed else "Only a discarded or merged task can be brought back."


def _one_of_several(task: Task) -> str | None:
    return _open(task) if task.group else "This task has no other attempts to compare it with."


def _finished(task: Task) -> str | None:
    return None if task.state in ("done", "merged") else "Only a finished task's approach can be saved."


SECTIONS = {
    "Tasks": (
        _app("new", "n", "New", "Start a new task"),
        Command("reply", "c", "Continue", "Answer, steer or continue the task", _kept),
        Command("stop", "s", "Stop", "Stop the task and its processes", _stoppable),
        Command("retry", "R", "Retry", "Retry a failed task in other ways", _retriable),
        Command("rename", "r", "Rename", "Rename the task", _always),
        Command("editor", "o", "Editor", "Open the worktree in your editor", _open),
        Command("shell", "exclamation_mark", "Shell", "Open a shell in the worktree", _open),
        Command("copy_branch", "", "Copy branch", "Copy the name of the task's branch", _always),
        Command("save_skill", "", "Save as skill", "Keep the task's approach for later tasks", _finished),
    ),
    "Proof": (
        Command("check", "V", "Check", "Run the task's check now", _at_rest),
        Command("change_check", "E", "Change check", "Give the task another check, and run it", _open),
        Command("set_up_again", "", "Set up again", "Run the set-up in the task's worktree again", _at_rest),
        _app("init", "I", "Set up repository", "Propose and try its setup, check and run"),
    ),
    "Landing": (
        Command("merge", "m", "Merge", "Merge, after a preview", _mergeable),
        Command("resolve", "M", "Resolve", "Have the agent resolve conflicts, then merge", _mergeable),
        Command("compare", "equals_sign", "Compare", "Compare attempts side by side", _one_of_several),
        Command("publish", "P", "Publish", "Push the branch and open a pull request", _at_rest),
        Command("discard", "x", "Discard", "Discard, after a preview", _open),
        Command("undo", "u", "Undo", "Undo the last merge, discard or rewind"),
        Command("restore", "U", "Restore", "Bring back a discarded or merged task", _restorable),
    ),
    "Views": (
        _tab("activity", "a", "Activity", "Show the activity"),
        _tab("diff", "d", "Diff", "Review the changes"),
        _tab("checks", "C", "Checks", "Show the output of checks"),
        _tab("timeline", "t", "Timeline", "Show checkpoints, to rewind or fork"),
        _tab("goal", "g", "Goal", "Show and edit the Goal"),
        Command("zoom", "z", "Zoom", "Give the task the whole screen"),
        Command("back", "escape", "Back", "Go back; clear the filter and marks"),
        Command("next", "full_stop", "Next", "Go to the next task that needs you"),
        Command("history", "H", "History", "Fold or unfold merged and discarded tasks"),
        Command("everywhere", "asterisk", "Repositories", "Show this repository, or all of them"),
    ),
    "Dashboard": (
        _app("command_palette", "ctrl+p,colon", "Commands", "Search all commands"),
        _app("light_or_dark", "T", "Light or dark", "Switch between light and dark"),
        _app("change_theme", "", "Theme", "Choose among all themes"),
        _app("setup", "", "Set up", "Choose a model or an outside agent"),
        _app("trust", "", "Trust", "Review this repository's own commands"),
        _app("disk", "", "Disk", "See and free the space that tasks take"),
        Command("help", "question_mark", "Help", "Show the keys"),
        _app("quit", "q", "Quit", "Quit, and leave the tasks running"),
    ),
}
COMMANDS = {command.name: command for section in SECTIONS.values() for command in section}


def bindings() -> list[BindingType]:
    # A priority binding acts before the next key is routed, so that text typed straight after it reaches the editor.
    named = [
        Binding(command.key, command.action, show=False, id=name, priority=name in ("new", "reply"))
        for name, command in COMMANDS.items()
        if command.key
    ]
    return [*named, *(Binding(str(number), f"choose('{number}')", show=False) for number in range(1, 10))]


def offered(task: Task | None) -> list[str]:
    """The commands that the footer offers for a task, the most useful first."""
    if task is None:
        return ["new"]
    by_state = {
        "queued": "stop goal discard",
        "running": "reply diff stop goal",
        "needs_input": "reply retry diff goal stop",
        "done": f"diff merge {_remedy(task)} compare reply discard",
        "stopped": "reply diff merge discard",
        "failed": "reply retry diff discard",
        "merged": "reply diff restore",
        "discarded": "restore diff",
    }
    return ["new", *(name for name in by_state[task.state].split() if not obstacle_to(name, task))]


def _remedy(task: Task) -> str:
    action = verdict(task).action
    return action if action in ("resolve", "check") else ""


def obstacle_to(name: str, task: Task) -> str | None:
    obstacle = COMMANDS[name].obstacle
    return obstacle(task) if obstacle else None


def label_for(name: str, task: Task | None) -> str:
    if task and name == "reply":
        if task.pending:
            return {"question": "Answer", "approval": "Deny", "plan": "Send back"}.get(task.pending.kind, "Continue")
        return "Steer" if task.active else "Continue"
    return "Unmerge" if task and name == "restore" and task.state == "merged" else COMMANDS[name].label


def conflicts_with_target(task: Task) -> bool:
    return any(conflict.other == task.target for conflict in task.conflicts)


def key_for(name: str, remapped: Mapping[str, str]) -> str:
    return display(remapped.get(name) or COMMANDS[name].key)


def display(keys: str) -> str:
    """The first of a binding's keys, as people write it."""
    key = keys.split(",")[0].strip()
    return _KEY_NAMES.get(key) or (key and format_key(key)).replace("ctrl+", "^")

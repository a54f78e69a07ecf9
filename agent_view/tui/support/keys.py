"""Every dashboard command in one table, which gives the bindings, the footer, the help and the palette."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from textual.binding import Binding, BindingType
from textual.keys import format_key

from sessions import lifecycle
from sessions.lifecycle.actions import Action
from sessions.task import Task
from sessions.verdict import verdict

_KEY_NAMES = {"enter": "enter", "pageup": "pgup", "pagedown": "pgdn", "shift+up": "⇧↑", "shift+down": "⇧↓"}


class KeyCommand(NamedTuple):
    name: str  # in `[dashboard.keys]`
    key: str  # empty if only the palette offers it
    label: str
    help: str
    on_task: Action | Literal["any"] | None = None  # for a command that acts on a task: what the life cycle calls it
    carried_out_by: str = "screen.{}"

    @property
    def action(self) -> str:
        """A command that acts on a task goes to the method of `Actions` that has its name."""
        return ("screen.act('{}')" if self.on_task else self.carried_out_by).format(self.name)


_app = partial(KeyCommand, carried_out_by="app.{}")
_tab = partial(KeyCommand, carried_out_by="screen.tab('{}')")


_TABLE = (
    # Tasks
    _app("new", "n", "New", "Start a new task"),
    _app("from_issues", "", "From issues", "Start tasks from GitHub issues"),
    KeyCommand("reply", "c", "Continue", "Answer, steer or continue the task", "continue"),
    KeyCommand("stop", "s", "Stop", "Stop the task and its processes", "stop"),
    KeyCommand("retry", "R", "Retry", "Retry a failed task in other ways", "retry"),
    KeyCommand("rename", "r", "Rename", "Rename the task", "any"),
    KeyCommand("editor", "o", "Editor", "Open the worktree in your editor", "open"),
    KeyCommand("shell", "exclamation_mark", "Shell", "Open a shell in the worktree", "open"),
    _app("shared_notes", "", "Shared notes", "Read and edit the notes that tasks share"),
    KeyCommand("copy_branch", "", "Copy branch", "Copy the name of the task's branch", "any"),
    KeyCommand("save_skill", "", "Save as skill", "Keep the task's approach for later tasks", "save_skill"),
    # Proof
    KeyCommand("check", "", "Check", "Run the task's check now", "check"),
    KeyCommand("change_check", "", "Change check", "Give the task another check, and run it", "change_check"),
    KeyCommand("review", "", "Review", "Have a second agent read the Goal and the diff", "review"),
    KeyCommand("review_with", "", "Review with", "Have another model review it", "review"),
    KeyCommand("try_app", "p", "Try", "Run the app on the task's files", "try"),
    KeyCommand("stop_app", "", "Stop app", "Stop the task's app", "any"),
    KeyCommand("set_up_again", "", "Set up again", "Run the set-up in the task's worktree again", "setup"),
    _app("init", "", "Set up repository", "Propose and try its setup, check and run"),
    # Landing
    KeyCommand("merge", "m", "Merge", "Merge, after a preview", "merge"),
    KeyCommand("merge_ready", "A", "Land all", "Merge all that is ready, after a preview"),
    KeyCommand("call_off", "S", "Call off", "Call off every merge that is under way"),
    KeyCommand("resolve", "M", "Resolve", "Have the agent resolve conflicts, then merge", "merge"),
    KeyCommand("auto_merge", "", "Auto-merge", "Let the task land by itself, or no longer", "any"),
    KeyCommand("compare", "equals_sign", "Compare", "Compare attempts side by side", "any"),
    KeyCommand("discard", "x", "Discard", "Discard, after a preview", "discard"),
    KeyCommand("undo", "u", "Undo", "Undo the last merge, discard or rewind"),
    KeyCommand("restore", "U", "Restore", "Bring back a discarded or merged task", "restore"),
    # Pull requests
    KeyCommand("publish", "P", "Publish", "Push, and open or update a pull request", "publish"),
    KeyCommand("browse", "O", "Open PR", "Open the pull request in your browser", "any"),
    KeyCommand("sync", "ctrl+r", "Sync", "Look at the open pull requests now"),
    KeyCommand("unfollow", "", "Unfollow", "Stop giving its checks and comments to the agent", "any"),
    # Other machines
    _app("host", "at", "Host", "See, add or remove the host that runs the tasks"),
    KeyCommand("export", "X", "Export", "Copy the task to a folder or S3", "any"),
    KeyCommand("import_tasks", "i", "Import", "Bring in tasks that were exported"),
    # Views
    _tab("activity", "a", "Activity", "Show the activity"),
    _tab("diff", "d", "Diff", "Review the changes"),
    _tab("checks", "C", "Checks", "Show the output of checks"),
    _tab("timeline", "t", "Timeline", "Show checkpoints, to rewind or fork"),
    _tab("goal", "g", "Goal", "Show and edit the Goal"),
    KeyCommand("zoom", "z", "Zoom", "Give the task the whole screen"),
    KeyCommand("back", "escape", "Back", "Go back; clear the filter and marks"),
    KeyCommand("next", "full_stop", "Next", "Go to the next task that needs you"),
    KeyCommand("report", "", "Report", "What happened since yesterday, and what it cost"),
    KeyCommand("find", "", "Find", "Find any task by its words, files or commits"),
    KeyCommand("mark_read", "", "Mark all read", "Take the unread mark off every task"),
    KeyCommand("team", "", "Parts", "Fold or unfold a lead's parts"),
    KeyCommand("history", "H", "History", "Fold or unfold merged and discarded tasks"),
    KeyCommand("everywhere", "asterisk", "Repositories", "Show this repository, or all of them"),
    # Dashboard
    _app("command_palette", "colon,ctrl+p", "Commands", "Search all commands"),
    _app("page", "b", "Browser page", "Serve the page for a browser or a phone"),
    _app("light_or_dark", "T", "Light or dark", "Switch between light and dark"),
    _app("change_theme", "", "Theme", "Choose among all themes"),
    _app("setup", "", "Choose model", "Set up a model or an outside agent"),
    _app("trust", "", "Trust", "Review this repository's commands and servers"),
    _app("doctor", "", "Doctor", "See what works, and what tasks are given"),
    _app("try_notifiers", "", "Test notifications", "Send a test message through each notifier"),
    _app("disk", "", "Disk", "See and free the space that tasks take"),
    KeyCommand("help", "question_mark", "Help", "Show the keys"),
    _app("quit", "q", "Quit", "Quit, and leave the tasks running"),
)
COMMANDS = {command.name: command for command in _TABLE}


def bindings() -> list[BindingType]:
    # A priority binding acts before the next key is routed, so that text typed straight after it reaches the editor.
    # Only a binding can be remapped, so a command without a key gets one that no keyboard has.
    named = [
        Binding(command.key or f"no-key-{name}", command.action, show=False, id=name, priority=name in ("new", "reply"))
        for name, command in COMMANDS.items()
    ]
    return [*named, *(Binding(str(number), f"choose('{number}')", show=False) for number in range(1, 10))]


def offered(task: Task | None) -> list[str]:
    """What the user is likely to want of a task, the most useful first."""
    if task is None:
        return []
    if (task.merging and not task.pending) or (task.parent and task.landing_by_itself):
        return ["stop", "diff"]
    by_state = {
        "queued": "stop goal discard",
        "running": "reply diff stop goal",
        "needs_input": "reply retry diff stop goal",
        "done": f"diff merge {_remedy(task)} compare reply stop discard",
        "stopped": "reply diff merge restore discard",
        "failed": "reply retry diff discard",
        "merged": "reply diff restore",
        "discarded": "restore diff",
    }
    if task.in_review and task.pull_request:
        wanted = task.pull_request.tree != task.tree or _remedy(task) == "publish"
        by_state["done"] = f"diff {'publish' * wanted} browse sync reply discard"
    return [name for name in by_state[task.state].split() if not obstacle_to(name, task)]


def _remedy(task: Task) -> str:
    action = verdict(task).action
    return action if action in ("resolve", "check", "review", "publish") else ""


def obstacle_to(name: str, task: Task, remapped: Mapping[str, str] | None = None) -> str | None:
    if name == "compare" and (task.closed or not task.group):
        return "This task has no other open attempts to compare it with."
    if name in ("browse", "unfollow") and not task.pull_request:
        return f"This task has no pull request. Press {way_to('publish', remapped or {})} to open one."
    if name == "stop_app" and not task.app:
        return "This task's app is not running."
    action = "unmerge" if name == "restore" and _unmerges(task) else COMMANDS[name].on_task
    return None if action is None or action == "any" else why_not(action, task, remapped)


def why_not(action: Action, task: Task, remapped: Mapping[str, str] | None = None) -> str | None:
    if not (found := lifecycle.obstacle(task, action)):
        return None
    remedy = "restore" if found.remedy == "unmerge" else found.remedy
    key = next((way_to(name, remapped or {}) for name, it in COMMANDS.items() if remedy and it.on_task == remedy), "")
    return found.about("This task", key and f"press {key}.")


def _unmerges(task: Task) -> bool:
    return task.landed is not None and task.state != "discarded"


def label_for(name: str, task: Task | None) -> str:
    if task and name == "reply":
        if task.pending:
            return {"question": "Answer", "approval": "Deny", "plan": "Send back"}.get(task.pending.kind, "Continue")
        return "Steer" if task.active else "Continue"
    return "Unmerge" if task and name == "restore" and _unmerges(task) else COMMANDS[name].label


def conflicts_with_target(task: Task) -> bool:
    return any(conflict.other == task.target for conflict in task.conflicts)


def key_for(name: str, remapped: Mapping[str, str]) -> str:
    """Empty if the command has no key, or if the user gave its key to another command."""
    if own := remapped.get(name):
        return display(own)
    taken = {display(key) for other, given in remapped.items() if other in COMMANDS for key in given.split(",")}
    return next((key for key in map(display, COMMANDS[name].key.split(",")) if key not in taken), "")


def key_or_palette(name: str, remapped: Mapping[str, str]) -> str:
    """For a hint, whose label is then what to type in the palette."""
    return key_for(name, remapped) or key_for("command_palette", remapped)


def way_to(name: str, remapped: Mapping[str, str]) -> str:
    """What follows "press" in a sentence."""
    return key_for(name, remapped) or f"{key_for('command_palette', remapped)} and choose {COMMANDS[name].label}"


def pane_key(name: str, bindings: Sequence[BindingType], remapped: Mapping[str, str]) -> str:
    return display(remapped.get(name) or next(it.key for it in bindings if isinstance(it, Binding) and it.id == name))


def display(keys: str) -> str:
    """The first of a binding's keys, as people write it."""
    key = keys.split(",")[0].strip()
    return _KEY_NAMES.get(key) or (key and format_key(key)).replace("ctrl+", "^")

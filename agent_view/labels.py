"""Short, plain words and figures for tasks, shared by the dashboard and the command line."""

import time
from collections.abc import Sequence

from goals import Status
from sessions.events import REVIEWER, Event, ToolCall, UserMessage
from sessions.reports import DailyCost, DiskEntry, SharedNote
from sessions.task import DiffStat, Task, Usage
from sessions.verdict import verdict

UNREAD = "•"
ITEM_GLYPHS: dict[Status, str] = {"todo": "○", "doing": "▸", "done": "✓", "skipped": "–"}

_GLYPHS = {
    "queued": "◌",
    "running": "●",
    "needs_input": "?",
    "done": "✓",
    "stopped": "■",
    "failed": "✗",
    "merged": "◆",
    "discarded": "·",
}
_WAITS = {"question": "question", "approval": "approval", "plan": "plan", "stalled": "stalled", "limit": "at limit"}


def glyph(task: Task) -> str:
    if task.waits_for_parts:
        return "!" if task.needs_user else "◐"
    if _is_landing_part(task):
        return _GLYPHS["running"]
    if task.state == "done" and (task.in_review or not task.ready):
        return "!" if verdict(task).blocks else "↗" if task.in_review else "○"
    return "!" if task.pending and task.pending.kind != "question" else _GLYPHS[task.state]


def marked_id(task: Task) -> str:
    return f"{task.id} {UNREAD}" if task.unread else task.id


def state(task: Task) -> str:
    """A word or two. Finished work is "verified" only if nothing is known against it."""
    if task.pending:
        return _WAITS[task.pending.kind]
    if task.waits_for_parts:
        return "needs you" if task.needs_user else "waiting"
    if _is_landing_part(task):
        return "landing"
    if task.parent and task.state == "merged":
        return "landed"  # on its lead's branch, so far
    if task.state == "done":
        return "merging" if task.merging else evidence(task)
    return "planning" if task.state == "running" and task.planning else task.state.replace("_", " ")


def _is_landing_part(task: Task) -> bool:
    return task.parent is not None and task.landing_by_itself


def evidence(task: Task) -> str:
    """The verdict's word, with "reviewed" beside it unless something graver is known."""
    found = verdict(task)
    return f"{found.word}, reviewed" if task.reviewed and not found.blocks else found.word


def by_reviewer(event: Event) -> bool:
    return (event.explorer or "").startswith(REVIEWER)


def is_mention(message: UserMessage) -> bool:
    return (message.attachment or "").startswith("@@")


def progress(task: Task) -> str:
    """Such as "2/4", where a skipped item is not done; empty without a checklist."""
    return f"{items_done(task)}/{len(task.goal.items)}" if task.goal.items else ""


def items_done(task: Task) -> int:
    return sum(item.status == "done" for item in task.goal.items)


def age(seconds: float) -> str:
    """A length of time in its largest unit, such as "4m"."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{max(int(seconds), 0)}s"


def written(note: SharedNote) -> str:
    return f"by {note.author if note.task else 'you'}, {age(time.time() - note.written_at)} ago"


def note_call(call: ToolCall) -> str | None:
    """What a call does with the shared notes, if it is one of those."""
    if call.name != "shared_notes" or call.problem:
        return None
    key, text = call.arguments.get("key"), call.arguments.get("text")
    return f"write {key}: {text}" if text else f"read {key}" if key else "list"


def cost(dollars: float | None) -> str:
    """Empty where the price is unknown, which is not the same as free."""
    if dollars is None:
        return ""
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def daily(today: DailyCost) -> str:
    """Such as "$3.20/$10 today"; empty without a limit."""
    spent = f"{'≥ ' * today.spent.unpriced}{cost(today.spent.cost or 0)}"
    return f"{spent}/{cost(today.limit).removesuffix('.00')} today" if today.limit else ""


def tokens(number: int) -> str:
    return _scaled(number, 1000, ("", "k", "M", "B"))


def size(number_of_bytes: int) -> str:
    return _scaled(number_of_bytes, 1000, (" B", " kB", " MB", " GB", " TB"))


def freed(number_of_bytes: int, entries: Sequence[DiskEntry]) -> str:
    packed = number_of_bytes < 0.9 * sum(entry.bytes for entry in entries)
    return (
        f"Freed {size(number_of_bytes)}.{' Git will free the rest in a later `git gc`, unless it is needed.' * packed}"
    )


def usage(used: Usage) -> str:
    """Such as "9.5k tokens · 88% cached · $0.04"; empty before the first request."""
    if not (total := used.input_tokens + used.output_tokens):
        return ""
    cached = f"{used.cache_share:.0%} cached" if used.cached_tokens else ""
    return " · ".join(filter(None, (f"{tokens(total)} tokens", cached, cost(used.cost) or "cost unknown")))


def diff(stat: DiffStat) -> str:
    """Lines added and removed; empty when no file changed."""
    return f"+{stat.added} −{stat.removed}" if stat.files else ""


def _scaled(number: float, step: int, units: tuple[str, ...]) -> str:
    power = 0
    while round(number) >= step and power < len(units) - 1:
        number, power = number / step, power + 1
    return f"{number:.{1 if power and number < 9.95 else 0}f}{units[power]}"


def worker(task: Task) -> str:
    return " · ".join(filter(None, (task.agent, task.model)))


def dispatch_warnings(tasks: Sequence[Task]) -> list[str]:
    """What new tasks cannot be held to, once each."""
    return list(dict.fromkeys(text for task in tasks for text in (task.cost_warning, *task.agent_warnings) if text))

"""What the first release knows. Its supervisor drops an unknown option, and its clients die of an unknown result.

Later releases need no such list: their supervisors refuse what they do not know, and their clients pass over it.
"""

from typing import Any

from sessions import events, reports
from sessions.rpc import calls
from sessions.rpc.call import AnyCall
from sessions.task import NOTHING_PENDING

_PARAMS = {
    "dispatch": "prompt options",
    "tasks": "closed everywhere",
    "task": "task",
    "events": "task after before last",
    "checks": "task",
    "output": "task name",
    "diff": "task since",
    "wait": "tasks timeout",
    "watch": "everywhere history",
    "follow": "task after",
    "continue_": "task message model pending",
    "approve": "task always plan pending",
    "deny": "task reason pending",
    "stop": "task",
    "rename": "task title",
    "add_item": "task text check",
    "change_item": "task item text status check position",
    "remove_item": "task item",
    "set_notes": "task notes",
    "revise_goal": "task shown edited",
    "checkpoints": "task",
    "rewind": "task checkpoint",
    "fork": "task checkpoint",
    "retry": "task attempts",
    "save_skill": "task",
    "preview_merge": "task into",
    "merge": "tasks into strategy message resolve",
    "unmerge": "task",
    "publish": "task remote",
    "preview_discard": "task",
    "discard": "task",
    "restore": "task",
    "repository": "",
    "files": "task",
    "trust": "digest",
    "grants": "",
    "revoke": "prefix",
    "disk": "",
    "clean": "tasks",
    "settings": "",
    "list_models": "endpoint",
    "try_model": "endpoint model",
    "save_settings": "endpoint model agent theme",
    "doctor": "",
    "pid": "",
    "shut_down": "",
}
_NESTED = {
    "options": "items checklist check base branch models agent permissions plan attempts after max_steps max_cost "
    "max_minutes",
    "endpoint": "name api base_url key_variable",
}
_UPDATES = frozenset(
    (
        *("user_message", "reply", "tool_started", "tool_result", "interrupted", "decided", "state_changed"),
        *("goal_changed", "check_ran", "checkpoint", "rewound", "compaction_weighed", "compacted", "notice"),
        *("delta", "task_changed", "task_list"),
    )
)
VALUES: dict[type, tuple[str, str]] = {
    events.UserMessage: ("source", "user briefing reminder"),
    events.CheckRan: ("purpose", "finish item merge setup teardown"),
    events.Compacted: ("tier", "pointers summary fallback"),
    events.Notice: ("level", "info warning error"),
    events.Delta: ("kind", "text reasoning output reset"),
    reports.DiskEntry: ("kind", "worktree trash output sandbox"),
}


def params_of(call: AnyCall) -> dict[str, Any] | None:
    """As its supervisor takes them, with none left out. None if it could not honour the call."""
    if (known := _PARAMS.get(call.method())) is None:
        return None
    if isinstance(call, calls.Merge) and call.resolve:  # it would wait for an agent that it holds while it makes way
        return None
    given = call.params()
    if given.get("pending") == NOTHING_PENDING:  # it would take that for an id, and always refuse
        return None
    parts = [(given, known), *((given.get(name) or {}, fields) for name, fields in _NESTED.items())]
    if all(part.keys() <= set(fields.split()) for part, fields in parts):
        return {name: getattr(call, name) for name in known.split()}
    return None


def understands(entry: Any) -> bool:
    """Whether its clients can read one update, or one entry of an open-ended list."""
    tag, (field, values) = entry.__struct_config__.tag, VALUES.get(type(entry), ("", ""))
    return (tag is None or tag in _UPDATES) and (not field or getattr(entry, field) in values.split())

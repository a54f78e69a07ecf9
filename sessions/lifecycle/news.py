"""Which changes of state the user has yet to hear of."""

from sessions.task import Task


def is_unread(before: Task, after: Task) -> bool:
    """What the user did themselves is no news. A mark outlasts later changes, until they look or act."""
    if after.parent:  # all else is its lead's affair
        return after.state == "needs_input"
    if after.state == "merged" and before.merging:
        return before.merging.tree is not None  # it landed by itself
    finished = before.active and after.state == "done"
    failed = before.state != "discarded" and after.state == "failed"
    return after.unread or after.state == "needs_input" or finished or failed

"""Which changes of state the user has yet to hear of."""

from sessions.task import Task


def is_unread(before: Task, after: Task) -> bool:
    """What the user did themselves is no news. A mark outlasts later changes, until they look or act."""
    if after.parent:  # all else is its lead's affair
        return after.state == "needs_input"
    finished = before.active and after.state == "done" and not after.merging
    failed = before.state != "discarded" and after.state == "failed"
    landed_by_itself = after.state == "merged" and bool(before.merging and before.merging.tree)
    return after.unread or after.state == "needs_input" or finished or failed or landed_by_itself

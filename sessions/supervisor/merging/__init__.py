"""Landing tasks on their targets, and taking that back."""

from sessions.supervisor.merging.queue import MergeQueue

__all__ = ["MergeQueue"]

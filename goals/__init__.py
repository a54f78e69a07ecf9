"""A task's Goal: an objective, a checklist and notes. Pure values, with no storage and no screen."""

from goals.goal import Author, Goal, GoalError, Item, Status

__all__ = ["Author", "Goal", "GoalError", "Item", "Status"]

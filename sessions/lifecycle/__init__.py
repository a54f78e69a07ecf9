"""A task's life cycle: how its state changes, and what the user may do in each. Pure, so front ends ask it too."""

from sessions.lifecycle.actions import Action, Obstacle, obstacle, pending_id, require
from sessions.lifecycle.changes import Changes

__all__ = ["Action", "Changes", "Obstacle", "obstacle", "pending_id", "require"]

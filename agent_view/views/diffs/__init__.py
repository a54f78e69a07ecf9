"""A task's diff, and comments on it."""

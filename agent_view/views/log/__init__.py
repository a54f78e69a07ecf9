"""A task's log, as people read it."""

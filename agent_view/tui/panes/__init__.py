"""The views of the tasks, and of one task."""

"""The git work of landing a task. All of it blocks, so the supervisor calls it from threads."""

"""Writing to an agent: a new task, or a message to one that exists."""

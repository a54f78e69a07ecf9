"""A second agent, which reads a task's Goal and diff and knows nothing of how the work was done."""

"""A task's worktree: placing it, getting it ready, saving it and checking it."""

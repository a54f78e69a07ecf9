"""Git, worktrees and processes."""

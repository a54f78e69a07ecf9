"""A spare: a worktree that belongs to no task, and is kept to check one commit after another. All of it blocks."""

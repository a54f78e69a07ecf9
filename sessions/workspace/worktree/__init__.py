"""A task's worktree and the files in it. Everything here blocks."""

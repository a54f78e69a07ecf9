"""Looking at what a task did: its diff, its checks and its checkpoints."""

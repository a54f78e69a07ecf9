"""Running a task's commands: their processes, environment and sandbox."""

"""What works on a task: the built-in agent, or an outside one."""

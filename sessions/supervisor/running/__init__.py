"""A task's rounds: when they start, when they are done, and putting the task away afterwards."""

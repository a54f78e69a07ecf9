"""The Activity tab: a task's transcript, live."""

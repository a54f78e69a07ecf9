"""Git itself, with no notion of a task."""

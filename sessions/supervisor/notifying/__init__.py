"""Tells the user, through a command or Apprise, when a task needs them or ends."""

"""Lending a task the dependencies that the user has installed, so that they run its code and stay as they are."""

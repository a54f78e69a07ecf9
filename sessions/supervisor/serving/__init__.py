"""The socket, and how long the supervisor lives."""

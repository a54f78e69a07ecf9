"""The command line, the dashboard and the other front ends."""

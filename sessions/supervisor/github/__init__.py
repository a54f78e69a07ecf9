"""Issues in and pull requests out, through the user's own `gh`."""

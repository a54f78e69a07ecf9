"""`agent-view serve`: each task as an AG-UI thread."""

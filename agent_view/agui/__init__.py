"""Each task as an AG-UI thread."""

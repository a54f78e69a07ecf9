"""Finding tasks by their words, files and commits."""

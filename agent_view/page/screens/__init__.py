"""What each part of the page shows. Pure: tasks and reports go in, and nodes come out."""

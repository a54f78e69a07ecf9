"""One process for each repository that has a host. It keeps the `ssh`, passes calls on, and keeps branches in step."""

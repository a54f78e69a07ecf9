"""What `ssh` runs on the host, for as long as the link is up."""

"""A repository whose supervisor is on a host. `link` runs on the user's machine, and `bridge` at the other end."""

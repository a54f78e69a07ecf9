"""A GitHub on loopback, for the real `gh` and the real `git`. Tests use it through the `github` fixture."""

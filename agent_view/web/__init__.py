"""The HTTP server of the page and of AG-UI: where it listens, who may call, and how its address is shown."""

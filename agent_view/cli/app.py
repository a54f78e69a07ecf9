"""The whole command line, for those that look at it rather than run it."""

from agent_view.cli.commands import build

app = build()

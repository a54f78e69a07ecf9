"""Outside agents, such as Claude Code and Codex, driven over the Agent Client Protocol."""

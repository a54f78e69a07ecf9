"""Tools from the MCP servers of the config and the repository. The SDK is imported when one is first reached."""

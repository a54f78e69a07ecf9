"""Tools from the MCP servers in the config. The SDK is imported when a server is first reached."""

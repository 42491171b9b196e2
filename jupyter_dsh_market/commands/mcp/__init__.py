"""The commands for MCP servers."""

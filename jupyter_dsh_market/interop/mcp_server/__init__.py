"""Serves the loadout as one MCP server, for the `serve` command and for engines."""

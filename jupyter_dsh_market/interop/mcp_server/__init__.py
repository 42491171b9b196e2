"""The loadout as one MCP server, for `serve` and for outside engines."""

"""Offers MCP servers as tools, slash commands, `@` mentions and Python objects."""

"""Brings plugins' skills, subagents, MCP servers and language servers into a turn."""

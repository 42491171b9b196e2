"""Clients for the programs that plugins bring: MCP servers, language servers and ACP agents."""

"""Connects to MCP servers.

A `Pool` holds a `Server` for each declaration. A `Server` starts and stops a `Connection`, which
sends requests over one of the `transports`.

Importing the `mcp` library takes about a second. Only `connection`, `library_errors`, `transports`
and `oauth` use it, and they are imported when a server first has to start.
"""

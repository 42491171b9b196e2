"""Reads the replies of servers that bend the Chat Completions protocol."""

"""Reads the replies of servers that bend their protocol."""

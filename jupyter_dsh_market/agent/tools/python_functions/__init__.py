"""Turns the user's Python functions into tools."""

"""Parses a command line into a call, and provides help and completion."""

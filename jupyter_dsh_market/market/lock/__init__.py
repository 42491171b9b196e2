"""Writes and restores a project's lock file."""

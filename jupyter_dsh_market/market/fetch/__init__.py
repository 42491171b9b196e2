"""Fetches sources and plugins from git repositories and archives."""

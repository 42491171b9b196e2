"""The commands for sources, plugins and the lock file."""

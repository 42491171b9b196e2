"""Installs, updates, configures and removes plugins."""

"""Manages sources, and reads, lists and searches the plugins that they offer."""

"""Serves the market view from the kernel."""

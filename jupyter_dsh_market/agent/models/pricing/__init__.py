"""Looks up what a model costs, and when it costs least."""

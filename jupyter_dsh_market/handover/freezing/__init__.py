"""Turns the turns of a notebook into plain cells, which need neither a model nor this package."""

"""Parses a model's Markdown once, and renders it for the notebook and for the terminal."""

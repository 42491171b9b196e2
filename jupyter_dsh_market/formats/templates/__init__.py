"""Fills in the placeholders of a skill's text or of a declared command."""

"""Checks and scaffolds plugins for their authors."""

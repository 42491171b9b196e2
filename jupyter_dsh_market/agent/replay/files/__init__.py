"""Observes what calls do to files, and keeps replay from destroying work."""

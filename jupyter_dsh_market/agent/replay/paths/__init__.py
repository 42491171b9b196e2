"""Keeps the paths of one machine out of a recording, and puts those of another back in."""

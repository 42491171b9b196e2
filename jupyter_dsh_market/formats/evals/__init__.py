"""Reads the test cases of a skill or plugin, in either format, into the same records."""

"""Describes what a plugin would run, and records that the user trusts it."""

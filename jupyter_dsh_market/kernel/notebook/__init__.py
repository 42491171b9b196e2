"""Lets the agent work in the notebook that it runs in."""

"""Runs the agent's Python in the kernel and captures its output."""

"""Lets the agent edit and run the cells of the open notebook."""

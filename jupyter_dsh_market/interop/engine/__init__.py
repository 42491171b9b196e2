"""Turns that an outside agent takes, over the Agent Client Protocol."""

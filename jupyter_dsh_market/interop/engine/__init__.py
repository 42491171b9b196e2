"""Lets an outside agent, called an engine, take the turns over the Agent Client Protocol (ACP)."""

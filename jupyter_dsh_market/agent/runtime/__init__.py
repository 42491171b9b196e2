"""Runs a turn: the loop of model replies, approvals and tool calls."""

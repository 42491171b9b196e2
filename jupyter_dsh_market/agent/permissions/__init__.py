"""Decides whether a tool call may run. Start at `gate.py`, which every call goes through."""

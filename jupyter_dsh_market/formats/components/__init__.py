"""Reads the components of a plugin: skills, commands, subagents, rules, hooks and servers."""

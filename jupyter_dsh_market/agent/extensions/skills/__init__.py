"""Renders plugins' skills, commands and rules, and puts them in the conversation."""

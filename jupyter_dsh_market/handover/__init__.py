"""Prepares a notebook for someone else, from its file and its recordings. Nothing here runs it."""

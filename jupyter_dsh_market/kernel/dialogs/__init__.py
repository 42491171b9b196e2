"""Asks the user for approvals and answers while a cell runs."""

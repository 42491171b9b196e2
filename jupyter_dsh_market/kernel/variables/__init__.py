"""Describes the user's variables to the model."""

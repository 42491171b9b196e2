"""Builds what the model is told besides the prompt, and keeps it small."""

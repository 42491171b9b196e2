"""The commands for the model, the conversation and its context."""

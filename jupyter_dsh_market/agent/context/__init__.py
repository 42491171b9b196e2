"""What the model is told besides the prompt, kept small however much is installed."""

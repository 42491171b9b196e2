"""Skills and commands: their text, filled in and put in the conversation."""

"""A model's Markdown, read one way for the notebook and the terminal."""

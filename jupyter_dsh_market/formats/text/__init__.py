"""Reads other people's files: frontmatter, Markdown, values and paths."""

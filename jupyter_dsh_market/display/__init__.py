"""Draws reports, steps, forms and Markdown as text or HTML."""

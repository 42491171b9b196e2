"""Reads plugin files into frozen records and diagnostics.

Nothing here knows of git, the store, Jupyter or models. `plugins` imports `components`, which
imports `templates` and `text`.
"""

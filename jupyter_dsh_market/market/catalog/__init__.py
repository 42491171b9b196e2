"""Lists and searches the plugins that sources offer."""

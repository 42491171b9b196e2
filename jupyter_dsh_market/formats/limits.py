"""Limits on what is read from a source. Input past a limit is refused with a message."""

MANIFEST_BYTES = 10_000_000
MARKDOWN_BYTES = 2_000_000
FRONTMATTER_BYTES = 64_000
PROMPT_BYTES = 32_768
PATH_CHARACTERS = 1024
GLOB_CHARACTERS = 4096
GLOB_ALTERNATIVES = 256
MATCHER_SECONDS = 1
NESTING = 32
SCAN_DEPTH = 8
PLUGINS = 20_000


def in_words(size: int) -> str:
    """Format a number of bytes for a message, such as "2 MB"."""
    return f"{size // 1_000_000} MB" if size >= 1_000_000 else f"{size // 1000} kB"

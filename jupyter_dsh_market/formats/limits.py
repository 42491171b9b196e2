"""How much of a source is read. Input past a limit is refused, and the limit named."""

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
    return f"{size // 1_000_000} MB" if size >= 1_000_000 else f"{size // 1000} kB"

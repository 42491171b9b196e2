"""Splits a declared command roughly, which is enough to tell which files it runs.

Permission rules need an exact reading, and have their own parser in `agent.permissions`.
"""

import re
from functools import lru_cache

SCRIPT = re.compile(
    r"(?i).+\.(?:(?:ba|z)?sh|fish|py|[cm]?[jt]s|rb|pl|php|lua|jl|r|awk|ps1|bat|cmd|exe|jar)"
)
INTERPRETER = re.compile(
    r"(?:.*/)?(?:(?:ba|z|da)?sh|python[\d.]*|node|bun|ruby|perl|Rscript)|\.|source"
)
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|()`<>])+|[<>]+&?|[;&|()`\n]""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'|\\( )""")


@lru_cache(maxsize=1024)
def shell_words(line: str) -> tuple[str, ...]:
    """Return the words of `line` without their quotes, and its operators."""
    return tuple(_QUOTED.sub(r"\1\2\3", word) for word in _WORD.findall(line))

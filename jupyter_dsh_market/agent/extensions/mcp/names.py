"""Tool names that fit every provider, and that no other server's presence makes ambiguous."""

import re
from collections import Counter
from collections.abc import Sequence

from ....system.hashing import hash_text

LONGEST = 64

Parts = tuple[str, ...]
"""A plugin, a server and a tool, or outside a plugin only the last two."""

_UNFIT = re.compile(r"[^A-Za-z0-9_-]")


def tool_names(tools: Sequence[Parts], prefix: str, delimiter: str) -> list[str]:
    """A name for each. One that is too long, or that another would share, carries a digest.

    Of those that would share a name, the one whose parts spell it plainly keeps it.
    """
    full = [full_name(parts, prefix, delimiter) for parts in tools]
    uses = Counter(full)
    plain = [_is_plain(parts, delimiter) for parts in tools]
    plain_uses = Counter(name for name, is_plain in zip(full, plain, strict=True) if is_plain)
    return [
        name
        if len(name) <= LONGEST and (uses[name] == 1 or (is_plain and plain_uses[name] == 1))
        else _with_digest(parts, prefix, delimiter)
        for parts, name, is_plain in zip(tools, full, plain, strict=True)
    ]


def full_name(parts: Parts, prefix: str = "mcp", delimiter: str = "__") -> str:
    return _UNFIT.sub("_", delimiter.join((prefix, *parts) if prefix else parts))


def aliases(parts: Parts) -> tuple[str, ...]:
    """The names that rules and matchers may use for it: our default one, and Claude's."""
    *owner, tool = parts
    claude = "_".join(("plugin", *owner)) if len(owner) > 1 else owner[0]
    return tuple(dict.fromkeys((full_name(parts), full_name((claude, tool)))))


def _is_plain(parts: Parts, delimiter: str) -> bool:
    return not any(_UNFIT.search(part) or (delimiter and delimiter in part) for part in parts)


def _with_digest(parts: Parts, prefix: str, delimiter: str) -> str:
    """The tool's own name tells a model the most, so the server's is cut first."""
    digest = "_" + hash_text("\0".join(parts))[:8]
    room = LONGEST - len(digest)
    tail = delimiter + _UNFIT.sub("_", parts[-1])
    head = full_name(parts[:-1], prefix, delimiter)[: max(room - len(tail), 20)]
    return (head + tail)[:room] + digest

"""Gives MCP tools unique names that every provider accepts."""

import re
from collections import Counter
from collections.abc import Sequence

from ....system.hashing import hash_text

MAX_LENGTH = 64

Parts = tuple[str, ...]
"""The names of a plugin, a server and a tool. A server outside a plugin has no first part."""

_INVALID_CHARACTER = re.compile(r"[^A-Za-z0-9_-]")


def tool_names(tools: Sequence[Parts], prefix: str, delimiter: str) -> list[str]:
    """Return a name for each tool. A name that is too long, or is not unique, ends in a hash.

    Among tools that would share a name, the one whose parts needed no escaping keeps it.
    """
    full = [full_name(parts, prefix, delimiter) for parts in tools]
    uses = Counter(full)
    plain = [_is_plain(parts, delimiter) for parts in tools]
    plain_uses = Counter(name for name, is_plain in zip(full, plain, strict=True) if is_plain)
    return [
        name
        if len(name) <= MAX_LENGTH and (uses[name] == 1 or (is_plain and plain_uses[name] == 1))
        else _with_hash(parts, prefix, delimiter)
        for parts, name, is_plain in zip(tools, full, plain, strict=True)
    ]


def full_name(parts: Parts, prefix: str = "mcp", delimiter: str = "__") -> str:
    return _INVALID_CHARACTER.sub("_", delimiter.join((prefix, *parts) if prefix else parts))


def aliases(parts: Parts) -> tuple[str, ...]:
    """Return the names that rules and matchers may use: our default one and Claude Code's."""
    *owner, tool = parts
    claude = "_".join(("plugin", *owner)) if len(owner) > 1 else owner[0]
    return tuple(dict.fromkeys((full_name(parts), full_name((claude, tool)))))


def _is_plain(parts: Parts, delimiter: str) -> bool:
    return not any(
        _INVALID_CHARACTER.search(part) or (delimiter and delimiter in part) for part in parts
    )


def _with_hash(parts: Parts, prefix: str, delimiter: str) -> str:
    """Return a short, unique name. The server's part is cut first, as the tool's says more."""
    suffix = "_" + hash_text("\0".join(parts))[:8]
    room = MAX_LENGTH - len(suffix)
    tail = delimiter + _INVALID_CHARACTER.sub("_", parts[-1])
    head = full_name(parts[:-1], prefix, delimiter)[: max(room - len(tail), 20)]
    return (head + tail)[:room] + suffix

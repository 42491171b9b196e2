"""Lists the ways in which programs write a path, so that a recording can be rid of each."""

import html
import json
import os
import re
from collections.abc import Callable
from unicodedata import normalize
from urllib.parse import quote

_SPECIAL = re.compile(r"(?=[\x00-\x7f])[^\w/.:@+,=~-]")


def specials(path: str) -> set[str]:
    """Return the characters of `path` that may be syntax to a shell or in a string literal."""
    return set(_SPECIAL.findall(path))


def _octal(path: str) -> str:
    return "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in os.fsencode(path))


def _slashed(path: str) -> str:
    return path.replace("\\", "/")


def _repr(text: str) -> str:
    return repr(text)[1:-1]


def _literal(text: str) -> str:
    """Escape `text` as `repr` does in a string that has both kinds of quote."""
    return repr(f'{text}"')[1:-2]


def _both(inner: Callable[[str], str], outer: Callable[[str], str]) -> Callable[[str], str]:
    return lambda path: outer(inner(path))


_ESCAPES: dict[str, Callable[[str], str]] = {
    "repr": _repr,
    "literal": _literal,
    "json": lambda path: json.dumps(path)[1:-1],
    "json-slashes": lambda path: json.dumps(path)[1:-1].replace("/", "\\/"),
    "ascii": lambda path: ascii(path)[1:-1],
    "bytes": lambda path: repr(os.fsencode(path))[2:-1],
    "octal": _octal,
    "shell": lambda path: _SPECIAL.sub(r"\\\g<0>", path),
    "quoted": lambda path: path.replace("'", "'\\''"),
}
URLS: dict[str, Callable[[str], str]] = {
    "url": lambda path: quote(os.fsencode(_slashed(path)), safe="/:"),
    "query": lambda path: quote(os.fsencode(path), safe=""),
    "form": lambda path: quote(os.fsencode(path), safe="").replace("%20", "+"),
}
SPELLINGS: dict[str, Callable[[str], str]] = {
    "text": str,
    "slashes": _slashed,
    **_ESCAPES,
    **{f"{name}-repr": _both(spell, _repr) for name, spell in _ESCAPES.items()},
    **{f"{name}-literal": _both(spell, _literal) for name, spell in _ESCAPES.items()},
    **URLS,
    "shlex": lambda path: path.replace("'", "'\"'\"'"),
    "html": html.escape,
    "nfc": lambda path: normalize("NFC", path),
    "nfd": lambda path: normalize("NFD", path),
}
"""If two spellings give the same text for a path, its mark names the first."""

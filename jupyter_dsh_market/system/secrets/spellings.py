"""Says which secrets are masked wherever they appear, and in which spellings."""

import base64
import html
import json
import re
from functools import lru_cache
from urllib.parse import quote, quote_plus

SHORTEST_SECRET = 6
SHORTEST_INSIDE_A_WORD = 12
LONGEST_VALUE = 10_000

NEEDS_ESCAPING = re.compile(r"""[^ -~]|["&'/<>\\]""")
"""A secret without any of these characters is the same in all of its `escapes`."""
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,12}|[A-Z]{1,12}|[\d.]{1,11}")


def is_distinctive(secret: str) -> bool:
    """Whether a secret is masked everywhere. A word such as `postgres` needs a label beside it."""
    return len(secret) >= SHORTEST_SECRET and not _ORDINARY.fullmatch(secret)


def escapes(secret: str) -> set[str]:
    """Return a secret as Python, HTML, JSON and CSV write it."""
    in_json = json.dumps(secret)[1:-1]
    return {
        repr(secret)[1:-1],
        repr(f'"{secret}')[2:-1],  # inside a longer text that has both kinds of quote
        html.escape(secret),
        html.escape(secret, quote=False),
        in_json,
        in_json.replace("/", r"\/"),  # as pandas does
        json.dumps(secret, ensure_ascii=False)[1:-1],
        secret.replace('"', '""'),
        *(line for line in secret.splitlines() if len(line) >= 16 and " " not in line),
    }


@lru_cache(maxsize=1024)
def spellings(secret: str) -> set[str]:
    """Return the encodings of a secret to mask everywhere."""
    if not is_distinctive(secret):
        return set()
    data = secret.encode(errors="replace")
    found = {secret, *escapes(secret), quote(data), quote(data, safe=""), quote_plus(data)}
    for skipped in range(3):  # base64 depends on where in a group of three bytes the secret starts
        groups = data[skipped : len(data) - (len(data) - skipped) % 3]
        if len(groups) >= 9:
            found.add(base64.b64encode(groups).decode())
    return found

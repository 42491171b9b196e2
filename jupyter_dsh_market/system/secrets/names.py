"""Decides from a name and its value whether the value is a credential."""

import re
from functools import lru_cache
from typing import Literal

MASK = "[redacted]"

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET)?KEYS?|PAT|PASS|CREDENTIALS?)(?:$|_)"
    r"|TOKEN(?:$|_)|SECRET|PASSWORD|PASSWD|PASSPHRASE"
    r"|_PWD$|CONNECTION_?STRING|CUSTOM_HEADERS|WEBHOOK_URL|AUTH_CONFIG",
    re.IGNORECASE,
)
_POINTER_NAME = re.compile(
    r"_(?:FILE|PATH|DIR|(?<!WEBHOOK_)URL|NAME)$|^GIT_CONFIG_KEY_", re.IGNORECASE
)
_TABLE_KEY_NAME = re.compile(
    r"(?:^|_)(?:PRIMARY|FOREIGN|PARTITION|SORT|JOIN|GROUP|MERGE|ROW|INDEX|UNIQUE)_KEYS?$",
    re.IGNORECASE,
)
_COLUMN_NAMES = re.compile(r"[A-Za-z_]{1,30}\d?(?:[ ,]+[A-Za-z_]{1,30}\d?)*")

NAME_SUFFIX = r"(?:[_-]?(?:\d{1,2}|prod|dev|test|staging|old|new|value|str))?"
_CERTAIN = re.compile(
    rf"""(?:password|passwd|passphrase|(?:^|_)(?:pwd|secret)|(?:db|user|admin|smtp|ftp|sql)_?pass
        |api_?(?:key|token)|(?:secret|access|private|account|subscription|encryption)_?key
        |(?:access|auth|refresh|bearer)_?token|client_?secret){NAME_SUFFIX}$""",
    re.VERBOSE,
)
_LIKELY = re.compile(
    rf"(?:token|(?:^|_)(?:pw|pass|pat|auth|authorization|cookie|creds|credentials?)){NAME_SUFFIX}$"
)
_HARMLESS = re.compile(
    r"(?:^|_)(?:page|next|continuation|pagination|cursor|sync|resume|idempotency|cache|public"
    r"|object|s3|is|has|use|show|require|requires)_?(?:token|key|password|secret)$"
)
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")

_PLACEHOLDER = re.compile(
    r"""[$\#]?\{.*\} | .*\$\(.* | \$[A-Za-z_]+ | \$\d | %(?:\(\w+\))?s | %\w+% | <.*> | \[.*\]
    | [\W_xX]* | .*(?:\.\.\.|…|\*\*\*|xxxx|XXXX).* | (?:\.{0,2}|~)/[\w. -]+(?:/[\w. -]*)+
    | (?i:(?:your|my|example|insert|replace|enter)[_ -][a-z_ -]+ | none | null | true | false
        | [a-z_ .-]*(?:password|passwd|secret|token|key)s?(?:[_ -]here)? | pass | pwd?)
    | [A-Z]+(?:_[A-Z]+)+ | [A-Z][a-z]*(?:\ [A-Za-z'(),-]+)+[.:!?]?""",
    re.VERBOSE,
)
LONGEST_PLACEHOLDER = 200
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]{2}")


@lru_cache(maxsize=4096)  # the whole environment is checked for each text
def is_secret_name(name: str) -> bool:
    """Whether an environment variable or option of this name holds a secret, and not its path."""
    return bool(_SECRET_NAME.search(name)) and not _POINTER_NAME.search(name)


def is_secret_variable(name: str, value: str) -> bool:
    """Whether an environment variable is a secret. `PARTITION_KEY=user_id` only names a column."""
    return is_secret_name(name) and not (
        _TABLE_KEY_NAME.search(name) and _COLUMN_NAMES.fullmatch(value)
    )


@lru_cache(maxsize=8192)
def name_kind(name: str) -> Literal["certain", "likely", "key", ""]:
    """Return how strongly a name in code or data says that its value is a credential."""
    words = _WORD_START.sub("_", name[-80:]).strip("_").lower()
    if _HARMLESS.search(words) or _TABLE_KEY_NAME.search(words):
        return ""
    if _CERTAIN.search(words):
        return "certain"
    if _LIKELY.search(words):
        return "likely"
    return "key" if words.endswith("_key") else ""


def is_credential(name: str, value: str) -> bool:
    """Whether `value` is a credential, given that code or data labels it with `name`."""
    kind = name_kind(name)
    if kind not in ("certain", "likely") or is_placeholder(value):
        return False
    if name.lower() == "pwd" and value.startswith("/"):  # the working directory
        return False
    return kind == "certain" or looks_random(value.rpartition(" ")[2])


def is_generated_key(name: str, value: str) -> bool:
    """Return whether a value under a name such as `weather_key` is too random to be data."""
    return (
        name_kind(name) == "key" and len(value) >= 16 and looks_random(value) and "/" not in value
    )


def is_placeholder(value: str) -> bool:
    """Whether `value` only stands for a credential, as `${PASSWORD}` or `your-key-here` does."""
    return len(value) <= LONGEST_PLACEHOLDER and bool(_PLACEHOLDER.fullmatch(value))


def looks_random(value: str) -> bool:
    """Whether `value` is a single word that mixes letters and digits, as generated keys do."""
    return len(value) >= 8 and " " not in value and len(_LETTERS_AND_DIGITS.findall(value)) >= 2

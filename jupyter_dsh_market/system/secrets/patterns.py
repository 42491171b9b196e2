"""Finds credentials in source code and text by what stands around them."""

import re
from collections.abc import Iterator

from .names import (
    NAME_SUFFIX,
    is_credential,
    is_generated_key,
    is_placeholder,
    looks_random,
    name_kind,
)
from .token_formats import Span, find_tokens

NAME_END = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|pat|auth(?:orization)?|cookie|creds"
    rf"|credentials?){NAME_SUFFIX}(?![a-z0-9_])",
    re.ASCII,
)
"""It is for text in lower case, since ignoring case makes the search six times as slow."""
_NAME_START_REVERSED = re.compile(r"[\w-]*", re.ASCII)
_QUOTED = re.compile(
    r"""(?:(?:\\?["'])?\]?[ \t]{0,40}(?::\ ?\w{1,12}\ ?=|:=|=>|==|<-|[:=])|\ is|(?<=PASSWORD)\ )
    [ \t]{0,40}(?:\w{0,9}Str\(|[bru])?(?P<quote>\\?["']|&quot;|&\#x27;)
    (?:(?:Bearer|Basic|Token|token)\ )?+
    (?![\s,;:.)\]}]|\+\ ?\w+\ ?\+)  # a quote that ends a string, as in input("Password: ")
    (?P<value>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4096}+)(?P=quote)""",
    re.VERBOSE,
)
_UNQUOTED = re.compile(
    r"""(?P<separator>=|[ \t]{1,40}=[ \t]{1,40}|:[ \t]{1,40}|\ is\ |\ |>)
    (?:(?:Bearer|Basic|Token|token)\ )?
    (?P<brace>\{(?=[^{}\s]{1,200}\}[;"']))?  # as ODBC quotes a value
    (?P<value>(?(brace)[^}]+|[^\s"'`\\,;()\[\]{}<>=&|](?:[^\s"'`\\,;()\[\]{}<>&]
        |&(?![\w.-]{1,40}=|&|\w{2,4};)){0,4096}+))""",
    re.VERBOSE,
)
_ASSIGNED = re.compile(r" ?=(?!=)")
_IDENTIFIER = re.compile(r"_*+[A-Za-z]++\d?(?:[_.?!]++[A-Za-z]++\d?)*+[_.:!?]*|\d{1,3}")
_TYPE_OR_KEYWORD = re.compile(
    r"(?i:str|string|bytes|text|int|bool|boolean|any|required|optional|yes|no)|\w+Str"
)
_LINE_END = re.compile(r"[ \t]{0,40}(?:[\r\n#]|\\n|\Z)")

_BEARER = re.compile(r"Bearer (?P<value>[\w.~+/=-]{8,})")
_QUERY = re.compile(
    r"""=(?:(?<=[?&](?:key|sig)=)|(?<=[?&]appid=)|(?<=[?&]X-Amz-Signature=)
    |(?<=[?&]X-Goog-Signature=))(?P<value>[\w%.~+-]{16,})""",
    re.VERBOSE,
)
_WEBHOOK = re.compile(r"hooks\.slack\.com/services/(?P<value>[\w/]{20,})")
_LOGIN_PAIR = re.compile(
    r"""(?:auth\ ?=\ ?|cred(?:ential)?s\ ?=\ ?|Auth|login)
    \(\s{0,40}["'][^"'\n]{0,100}["'],\s{0,40}
    (?P<quote>["'])(?P<value>[^"'\n]{1,200})(?P=quote)\s{0,40}\)""",
    re.VERBOSE,
)
_SQL = re.compile(r"IDENTIFIED BY '(?P<value>[^'\n]{1,200})'")
_CURL = re.compile(
    r"""curl [^\n]{0,200}?(?:-u|--user) ["']?[\w.@-]{1,100}:(?P<value>[^\s"'\\]{1,200})"""
)
_IN_CONTEXT = (_BEARER, _QUERY, _WEBHOOK, _LOGIN_PAIR, _SQL, _CURL)
"""They are not joined, because `re` skips ahead quickly only to a pattern's fixed first letters."""
URL_PASSWORD = re.compile(
    r"""://[^\s/:@"'`,;|<>\\?\#[]*+:  # a user's name, which does not run on into another field
    (?!(?:\d{1,5}|\$?\{\w+\})[,;|'?\#&)\]<>])  # not a port, before such a field
    (?!(?:[$\#]?\{[^\s/@]*\}|\$\([^\s/@]*\)|\$[a-z_]+|%(?:\(\w+\))?s|%[a-z_]+%|[<[][\w-]+[]>]
        |\*+|x{3,}|(?:your|my|db)?[_-]?(?:pass(?:word|wd)?|pwd?))@)  # nor a placeholder
    (?!')((?:[^\s/@"`\\]|\\u)++)@""",
    re.VERBOSE | re.IGNORECASE,
)
PRIVATE_KEY_START = re.compile(r"-----BEGIN[ A-Z0-9]{0,30} PRIVATE KEY(?: BLOCK)?-----")
PRIVATE_KEY_END = "-----END"
PRIVATE_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{16,}={0,2}|(?<=\\n)[A-Za-z0-9+/]{16,}={0,2}")
LONGEST_PRIVATE_KEY = 10_000


def find_credentials(text: str) -> Iterator[Span]:
    """Find the start and end of each credential. They may overlap, and none spans two lines."""
    yield from _labelled(text)
    yield from (found.span(1) for found in URL_PASSWORD.finditer(text))
    for found in (found for pattern in _IN_CONTEXT for found in pattern.finditer(text)):
        value, needs_random = found["value"], found.re in (_BEARER, _QUERY)
        if not is_placeholder(value) and (not needs_random or looks_random(value)):
            yield found.span("value")
    yield from _private_keys(text)
    yield from find_tokens(text)


def _labelled(text: str) -> Iterator[Span]:
    """Find the values that follow a name such as `password`, in code, URLs and sentences."""
    position, lower = 0, text.encode("ascii", "replace").lower().decode()  # Its length is the same.
    while label := NAME_END.search(lower, position):
        position = label.end()
        before = text[max(label.start() - 60, 0) : label.start()]
        prefix = _NAME_START_REVERSED.findall(before[::-1])[0][::-1]
        before = before.removesuffix(prefix)
        name = (prefix[1:] if before.endswith("\\") else prefix) + text[label.start() : position]
        is_constant = name.isupper() and _ASSIGNED.match(text, position)  # as in a .env file
        if name_kind(name) not in ("certain", "likely", "key" if is_constant else None):
            continue
        found = _QUOTED.match(text, position)
        if not found:
            found = _UNQUOTED.match(text, position)
            if found and not _is_literal(found, name, before):
                continue
        value = found["value"] if found else ""
        if found and (is_credential(name, value) or is_generated_key(name, value)):
            yield found.span("value")
            position = found.end()


def _is_literal(found: re.Match[str], name: str, before: str) -> bool:
    """Whether an unquoted value is the credential itself, and not code or the next word."""
    value, separator = found["value"], found["separator"]
    following = found.string[found.end() : found.end() + 2]
    if found["brace"]:  # an f-string has code there
        return looks_random(value) and "[" not in value
    if following.startswith(("(", "[", "{")):
        return False
    if (separator == " " and not name.startswith("--")) or (separator == ">" and following != "</"):
        return False
    if not _IDENTIFIER.fullmatch(value) or looks_random(value):
        return len(value) >= 6 and (separator != " is " or not value.replace("-", "").isalpha())
    if "." in value or "_" in value or _TYPE_OR_KEYWORD.fullmatch(value) or len(value) < 4:
        return False
    if separator == "=":  # in Python, an argument is followed by a comma or a bracket
        return not following.startswith((",", ")"))
    if value[-1].isdigit() or separator == ">":
        return True
    starts_line = not before.rpartition("\n")[2].strip(" \t-0123456789:") or name.isupper()
    return ":" in separator and starts_line and bool(_LINE_END.match(found.string, found.end()))


def _private_keys(text: str) -> Iterator[Span]:
    position = 0
    while header := PRIVATE_KEY_START.search(text, position):
        limit = header.end() + LONGEST_PRIVATE_KEY
        end = text.find(PRIVATE_KEY_END, header.end(), limit)
        position = limit if end < 0 else end
        lines = PRIVATE_KEY_LINE.finditer(text, header.end(), position)
        yield from (line.span() for line in lines if looks_random(line[0]))

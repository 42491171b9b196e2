"""Parses YAML frontmatter, including the invalid YAML that other agents accept.

Scalars stay text, so `version: 1.10` and `name: no` mean what their author wrote.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...errors import DshError
from ..limits import FRONTMATTER_BYTES, NESTING, in_words
from .values import words

KNOWN_KEYS = frozenset(
    """name description when_to_use when-to-use whenToUse argument-hint arguments type
    disable-model-invocation disable_model_invocation disableModelInvocation user-invocable
    allowed-tools disallowed-tools model effort context agent background hooks paths shell
    license compatibility metadata version author tags category triggers
    tools disallowedTools skills maxTurns color memory isolation initialPrompt mcpServers
    permissionMode readonly is_background alwaysApply globs""".split()  # noqa: SIM905
)
_SPELLINGS = {key.lower(): key for key in KNOWN_KEYS}
_PROSE = ("description", "argument-hint")
_LISTS = ("globs", "paths", "allowed-tools", "disallowed-tools", "tools", "disallowedTools")
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_KEY = re.compile(r"^([A-Za-z][\w-]*)[ \t]*:", re.MULTILINE)
_NEXT_KEY = re.compile(r"\n[\w-]+:")
_KEY_AFTER_PROSE = re.compile(
    r"\n(?!(?:[Uu]ser|[Aa]ssistant|Context|Examples?|Note):)[\w.-]+[ \t]*:(?!\S)"
)
"""A description may run on over unindented lines, and these labels in it are not keys."""


class _NotYamlError(ValueError):
    pass


def parse_frontmatter(source: str) -> tuple[dict[str, Any], bool]:
    """Return the fields of `source`, and whether it was valid YAML."""
    try:
        fields = _load(source) or {}
    except _NotYamlError:
        fields = None
    if not isinstance(fields, dict):
        return dict(_read_key_by_key(source)), False
    fields = {_SPELLINGS.get(key.lower()) or key: item for key, item in fields.items()} | fields
    for key in _PROSE:  # `argument-hint: [file]` is a list to YAML
        if isinstance(fields.get(key), list | dict):
            fields[key] = dict(_read_key_by_key(source)).get(key)
    return fields, True


def too_large() -> DshError:
    return DshError(
        f"The frontmatter is past the limit of {in_words(FRONTMATTER_BYTES)}, "
        f"with its aliases expanded, or of {NESTING} levels.",
        "Move the bulk of it into the body or another file.",
    )


def _load(source: str) -> Any:
    import yaml

    events = yaml.parse(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        return _Builder(events).document()
    except (yaml.YAMLError, UnicodeError) as error:
        raise _NotYamlError from error


class _Builder:
    """Builds values from parser events, so that size and depth are checked as they grow."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events = ((type(event).__name__, event) for event in events)
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def document(self) -> Any:
        next(self.events)
        if next(self.events)[0] == "StreamEndEvent":
            return None
        (value,) = self.values(0)
        if next(self.events)[0] != "StreamEndEvent":
            raise _NotYamlError
        return value

    def values(self, depth: int) -> Iterator[Any]:
        """Yield each value up to the end of the enclosing list or mapping."""
        for kind, event in self.events:
            if kind.endswith("EndEvent"):
                return
            if kind != "AliasEvent":
                before = self.size
                value = self.value(kind, event, depth)
                if event.anchor:
                    self.anchors[event.anchor] = value, self.size - before
            elif event.anchor in self.anchors:
                value, size = self.anchors[event.anchor]
                self.size += size
            else:
                raise _NotYamlError
            if self.size > FRONTMATTER_BYTES:
                raise too_large()
            yield value

    def value(self, kind: str, event: Any, depth: int) -> Any:
        if kind == "ScalarEvent":
            if event.tag and not event.tag.startswith("tag:"):
                raise _NotYamlError  # This is prose that begins with "!".
            self.size += len(event.value) or 1
            return None if not event.style and event.value in _NULLS else event.value
        if depth > NESTING:
            raise too_large()
        self.size += 1
        items = list(self.values(depth + 1))
        if kind == "SequenceStartEvent":
            return items
        if not all(isinstance(key, str) for key in items[::2]):
            raise _NotYamlError  # This is a template's {{placeholder}}.
        pairs = dict(zip(items[::2], items[1::2], strict=True))
        merged = pairs.pop("<<", None)
        return merged | pairs if isinstance(merged, dict) else pairs


def _read_key_by_key(source: str) -> Iterator[tuple[str, Any]]:
    """Split invalid YAML at the known keys, and read the value of each one separately."""
    starts: dict[str, re.Match[str]] = {}
    for match in _KEY.finditer(source):
        # Other keys must match in letter case: `Context:` is often a line of a long description.
        key = match[1].lower() if match[1].lower() in ("name", "description") else match[1]
        if key in KNOWN_KEYS:
            starts.setdefault(key, match)
    ends = [*(match.start() for match in starts.values()), len(source)][1:]
    for (key, match), end in zip(starts.items(), ends, strict=True):
        yield key, _read_value(key, source[match.end() : end])


def _read_value(key: str, raw: str) -> Any:
    """Parse one key's value as YAML. If that fails, use its raw text."""
    raw = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), raw)
    with suppress(_NotYamlError):  # the raw text is used below
        parsed = _load(f"{key}: {raw}")
        is_bracketed_prose = key in _PROSE and isinstance(parsed[key], list | dict)
        if not is_bracketed_prose and (len(parsed) == 1 or key != "description"):
            return parsed[key]
    next_key = _KEY_AFTER_PROSE if key == "description" else _NEXT_KEY
    if found := next_key.search(raw):
        return _read_value(key, raw[: found.start()])
    value = "\n".join(line.strip() for line in raw.strip().split("\n"))
    if key in _LISTS and re.fullmatch(r"(?s)\[.*\]|- .*", value):  # YAML takes *.py for an alias
        items = value[1:-1] if value[0] == "[" else re.sub(r"(?m)^- ", ",", value)
        return [_unquoted(item) for item in words(items, spaces=False)]
    return _unquoted(value)


def _unquoted(value: str) -> str:
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1] if quoted else re.sub(r"\A[|>][+-]?\n", "", value)

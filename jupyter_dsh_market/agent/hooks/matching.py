"""Decides which hooks an event runs."""

import re
from functools import lru_cache

from ...formats.components.hooks import matcher_finds
from ...formats.records import Hook
from ..permissions.rules import matches, parse_rule
from .dialects import matcher_subjects, tool_names
from .event import HookEvent

_LIST = re.compile(r"[\w\s,|-]+", re.ASCII)


def applies(hook: Hook, event: HookEvent) -> bool:
    subjects = matcher_subjects(hook, event)
    if subjects is None or (subjects and not any(_selects(hook, each) for each in subjects)):
        return False
    if not hook.condition:
        return True
    return event.call is not None and matches(parse_rule(hook.condition), event.call)


def tool_name(hook: Hook, event: HookEvent) -> str:
    """Return the name that the hook's author uses for the called tool."""
    assert event.call
    names = tool_names(hook, event.call.tool)
    if names[0].startswith("mcp__"):
        return next((name for name in names if _selects(hook, name)), names[0])
    return names[0]


def _selects(hook: Hook, subject: str) -> bool:
    searches = hook.protocol == "kimi" or hook.native_event.endswith("ShellExecution")
    return _matches(hook.matcher, subject, searches)


@lru_cache(maxsize=1024)
def _matches(matcher: str, subject: str, searches: bool) -> bool:
    """Test a matcher. With `searches`, even plain words are read as a regular expression."""
    if matcher in ("", "*"):
        return True
    if _LIST.fullmatch(matcher) and not searches:
        return subject in map(str.strip, re.split("[|,]", matcher))
    return matcher_finds(matcher, subject)

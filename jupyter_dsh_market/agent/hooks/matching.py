"""Which handlers an event runs."""

import re
from functools import lru_cache

from ...formats.components.hooks import matcher_finds
from ...formats.records import Hook
from ..permissions.rules import matches, parse_rule
from .dialects import matcher_subjects, tool_names
from .event import HookEvent

_LIST = re.compile(r"[\w\s,|-]+", re.ASCII)


def applies(hook: Hook, hook_event: HookEvent) -> bool:
    subjects = matcher_subjects(hook, hook_event)
    if subjects is None or (subjects and not any(_selects(hook, each) for each in subjects)):
        return False
    if not hook.condition:
        return True
    return hook_event.call is not None and matches(parse_rule(hook.condition), hook_event.call)


def tool_name(hook: Hook, hook_event: HookEvent) -> str:
    """The name that the handler's author knows the called tool by."""
    assert hook_event.call
    names = tool_names(hook, hook_event.call.tool)
    if names[0].startswith("mcp__"):
        return next((name for name in names if _selects(hook, name)), names[0])
    return names[0]


def _selects(hook: Hook, subject: str) -> bool:
    searches = hook.protocol == "kimi" or hook.native_event.endswith("ShellExecution")
    return _matches(hook.matcher, subject, searches)


@lru_cache(maxsize=1024)
def _matches(matcher: str, subject: str, searches: bool) -> bool:
    """With `searches`, even plain words are a regular expression."""
    if matcher in ("", "*"):
        return True
    if _LIST.fullmatch(matcher) and not searches:
        return subject in map(str.strip, re.split("[|,]", matcher))
    return matcher_finds(matcher, subject)

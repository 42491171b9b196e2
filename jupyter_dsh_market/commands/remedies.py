"""Remedies are written as `%dsh` lines. These put them as they are typed outside IPython."""

import re
import shlex

from ..remedies import PROGRAMS
from .parser.table import command_group

_LINE = re.compile(r"(?<!%)%dsh (\w+)")
_ALLOW = re.compile(r"run first: %dsh allow ((?: ?(?:'[^']*'|\"'\"|[\w@%+=:,./-]))+)")


def for_terminal(text: str) -> str:
    """`jupyter dsh allow` would save its rules for good, so the option of `run` is named."""
    return _commands(_ALLOW.sub(lambda found: f"add: {_options(found[1])}", text))


def for_script(text: str) -> str:
    call = "run first: session.gate.add('allow', {})"
    return _commands(_ALLOW.sub(lambda found: call.format(shlex.split(found[1])), text))


def _options(rules: str) -> str:
    return shlex.join(word for rule in shlex.split(rules) for word in ("--allow", rule))


def _commands(text: str) -> str:
    def reword(line: re.Match[str]) -> str:
        works = any(each.only != "kernel" for each in command_group(line[1]))
        return f"{PROGRAMS['terminal']} {line[1]}" if works else line[0]

    return _LINE.sub(reword, text)

"""Reads a `%%dsh` cell: the options at the start of its first line, and then its prompt."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from ..errors import DshError
from .done_line import without_done_lines
from .settings import EFFORTS


@dataclass(frozen=True)
class Option:
    name: str
    value: str = ""
    """How the usage names its value. A flag has none."""
    choices: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name} {self.value}".strip()


OPTIONS = {
    option.name: option
    for option in (
        Option("--model", "NAME"),
        Option("--effort", "|".join(EFFORTS), EFFORTS),
        Option("--off-peak"),
    )
}
"""Each option is passed to `Session.ask` as the keyword of the same name."""

_PROMPT = re.compile(r"\s*%%dsh(?!\S)(.*)", re.DOTALL)
# A word processor turns `--` into a dash, so an en or em dash starts an option too.
_OPTION = re.compile(r"\s*((?:--|[-\u2013\u2014](?=[A-Za-z]))[^\s=]*)")
_VALUE = re.compile(r"""(?:=|\s+(?!-))(?:"([^"]+)"|'([^']+)'|([^\s"']+))(?=\s|$)""")


@dataclass(frozen=True)
class PromptCell:
    prompt: str
    options: dict[str, str | bool]


def read_prompt_cell(line: str, body: str) -> PromptCell:
    """Read the cell whose first line is `%%dsh` and `line`. The prompt may start on that line."""
    options: dict[str, str | bool] = {}
    while found := _OPTION.match(line):
        line = line[found.end() :]
        if found[1] == "--":
            break
        option = _find_option(found[1])
        keyword = option.name.removeprefix("--").replace("-", "_")
        options[keyword], line = _take_value(option, line)
    prompt = "\n".join(filter(None, (line.strip(), without_done_lines(body).strip("\r\n"))))
    if not prompt.strip():
        raise DshError("The cell has no prompt.", "Write it on the lines after %%dsh.")
    return PromptCell(prompt, options)


@lru_cache(1000)  # Every turn asks about every cell of the notebook.
def prompt_of(source: str) -> str:
    """Return the prompt of a `%%dsh` cell, without its options, and "" for any other cell."""
    if not (match := _PROMPT.match(source)):
        return ""
    line, _, body = match[1].partition("\n")
    try:
        return read_prompt_cell(line, body).prompt.strip()
    except DshError:  # It has a wrong option or no prompt, which running it would report.
        return match[1].strip()


def option_words(before: list[str]) -> Iterable[str]:
    """Return the words that may follow the words `before` on the first line."""
    if before and (option := OPTIONS.get(before[-1])) and option.value:
        return option.choices
    return [name for name in OPTIONS if name not in before]


def _find_option(name: str) -> Option:
    if name in OPTIONS:
        return OPTIONS[name]
    guess = "".join(f"Did you mean {near}? " for near in get_close_matches(name, OPTIONS, n=1))
    usage = " ".join(f"[{option.label}]" for option in OPTIONS.values())
    raise DshError(
        f"%%dsh has no option {name}.",
        f"{guess}If this is part of your prompt, move it to the next line.\nUsage: %%dsh {usage}",
    )


def _take_value(option: Option, line: str) -> tuple[str | bool, str]:
    """Return the value of `option` at the start of `line`, and the rest of the line."""
    if not option.value:
        return True, line
    usage = f"Usage: %%dsh {option.label}"
    if not (found := _VALUE.match(line)):
        raise DshError(f"{option.name} needs a value.", usage)
    value = found[1] or found[2] or found[3]
    if option.choices and value not in option.choices:
        raise DshError(f"{option.name} cannot be {value!r}.", usage)
    return value, line[found.end() :]

"""Tab completion for `%dsh` lines, and for `/name` and `@name` in `%%dsh` cells.

To keep `%load_ext` fast, the commands and the session are imported on the first completion.
"""

from __future__ import annotations

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DshError
from .compat import Completions
from .warm_up import prepare_for_turn

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

log = logging.getLogger(__name__)

_COMMAND = re.compile(r"\s*%dsh\s(.*)")
_CELL_MENTION = re.compile(r"@cell:[\w-]*$")
_SERVER = re.compile(r"""\bmcp\[["']([^"']+)["']\]\.(\w*)$""")
_TURN = re.compile(r"\s*%%dsh\s")


def complete(shell: InteractiveShell, cell: str, line: str) -> Completions | None:
    """Complete `line`, which ends at the cursor in `cell`. None leaves it to IPython."""
    prefix, is_turn = re.split(r"\s", line)[-1], bool(_TURN.match(cell))
    if is_turn and (mention := _CELL_MENTION.search(line)):
        return _complete_cell(shell, mention[0], cell)
    if is_turn and not prefix.startswith("%"):
        prefix, words = _complete_prompt(line, prefix)
    elif command := _COMMAND.fullmatch(line):
        from ..commands.parser import completion
        from .command_context import ShellContext

        before = command[1].removesuffix(prefix).split()
        words = completion.complete(before, prefix, ShellContext(shell))
    elif server := _SERVER.search(line):
        prefix = server[2]
        words = [name for name in _server_functions(server[1]) if name.startswith(prefix)]
    else:
        return None
    return Completions(prefix, {word: "dsh" for word in words if word.isprintable()}, is_turn)


def _complete_cell(shell: InteractiveShell, typed: str, source: str) -> Completions:
    """Complete `@cell:ID`. Each cell's first line is shown where a type would be."""
    from .notebook.extension import cell_completions

    cells = cell_completions(shell, source).items()
    return Completions(typed, {id: start for id, start in cells if id.startswith(typed)}, True)


def _complete_prompt(line: str, word: str) -> tuple[str, list[str]]:
    """Return the text at the end of `line` that is being typed, and what it may become."""
    from ..agent.context.mentions import unfinished_mention
    from ..agent.prompt_cell import option_words

    prepare_for_turn()
    try:
        if mention := unfinished_mention(line):
            # If we offered nothing, IPython would offer Python's names after `@data/`.
            return mention, _mentions(mention) or [mention]
        if word.startswith("/"):
            return word, _known_words(word)
    except DshError as error:
        log.debug("There are no completions: %s", error)
    options = option_words(line.removesuffix(word).split()) if _TURN.match(line) else ()
    return word, [option for option in options if option.startswith(word)]


def _mentions(typed: str) -> list[str]:
    """Complete `@name`. Variables come first, and paths last."""
    from ..agent.tools.builtin import complete_path
    from ..agent.types.extension import as_mention

    name = typed[1:].replace('"', "")
    paths = map(as_mention, complete_path(name, Path.cwd()))
    known = [word for word in _known_words(f"@{name}") if not word.endswith("/")]
    return list(dict.fromkeys([*known, *paths]))


def _known_words(prefix: str) -> list[str]:
    from .session import current_session

    words = current_session().completions()
    return [
        word
        for word in words
        if word.startswith(prefix) or _without_plugin(word).startswith(prefix)
    ]


def _server_functions(name: str) -> list[str]:
    """Complete `session.mcp["name"].`, which IPython will not evaluate. It starts no server."""
    from .session import current_session

    try:
        return list(current_session().mcp.known_functions(name))
    except DshError as error:
        log.debug("There are no completions: %s", error)
        return []


def _without_plugin(word: str) -> str:
    """Turn `/plugin:skill` into `/skill`."""
    return word[0] + word[1:].rpartition(":")[2]

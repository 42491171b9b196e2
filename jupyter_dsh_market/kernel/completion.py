"""Tab completion for `%dsh` lines, and for `/name` and `@name` in `%%dsh` cells.

To keep `%load_ext` fast, the commands and the session are imported on the first completion.
"""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING, Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher

from ..errors import DshError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

log = logging.getLogger(__name__)

_COMMAND = re.compile(r"\s*%dsh\s(.*)")
_SERVER = re.compile(r"""\bmcp\[["']([^"']+)["']\]\.(\w*)$""")
_TURN = re.compile(r"\s*%%dsh\s")


def matcher(shell: InteractiveShell) -> Any:
    """Returns the matcher to add to IPython's completer."""

    def match(context: CompletionContext) -> Any:
        line = context.text_until_cursor
        prefix = re.split(r"\s", line)[-1]
        if _TURN.match(context.full_text) and not prefix.startswith("%"):
            words = _prompt_words(prefix)
        elif command := _COMMAND.fullmatch(line):
            from ..commands.parser.completion import complete
            from .command_context import ShellContext

            words = complete(command[1].removesuffix(prefix).split(), prefix, ShellContext(shell))
        elif server := _SERVER.search(line):
            prefix = server[2]
            words = [name for name in _server_functions(server[1]) if name.startswith(prefix)]
        else:
            return {"completions": []}
        completions = [SimpleCompletion(word, type="dsh") for word in words if word.isprintable()]
        return {"completions": completions, "matched_fragment": prefix, "suppress": True}

    return context_matcher(identifier="jupyter_dsh_market", priority=100)(match)


def _prompt_words(prefix: str) -> list[str]:
    """Completes a word of a prompt. As a turn is likely, it also loads the model library."""
    from ..agent.models.connections import preload_model_library
    from .session import current_session

    preload_model_library()
    if not prefix.startswith(("/", "@")):
        return []
    try:
        words = current_session().completions()
    except DshError as error:
        log.debug("There are no completions: %s", error)
        return []
    return [
        word
        for word in words
        if word.startswith(prefix) or _without_plugin(word).startswith(prefix)
    ]


def _server_functions(name: str) -> list[str]:
    """Completes `session.mcp["name"].`, which IPython will not evaluate. It starts no server."""
    from .session import current_session

    try:
        return list(current_session().mcp.known_functions(name))
    except DshError as error:
        log.debug("There are no completions: %s", error)
        return []


def _without_plugin(word: str) -> str:
    """Turns `/plugin:skill` into `/skill`."""
    return word[0] + word[1:].rpartition(":")[2]

"""Tab completion for `%dsh` lines, and for `/name` and `@name` in `%%dsh` cells."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher

from ..errors import DshError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_COMMAND = re.compile(r"\s*%dsh\s(.*)")
_SERVER = re.compile(r"""\bmcp\[["']([^"']+)["']\]\.(\w*)$""")
_TURN = re.compile(r"\s*%%dsh\s")


def matcher(shell: InteractiveShell) -> Any:
    def match(context: CompletionContext) -> Any:
        line = context.text_until_cursor
        begun = re.split(r"\s", line)[-1]
        if _TURN.match(context.full_text) and not begun.startswith("%"):
            words = _prompt_words(begun)
        elif command := _COMMAND.fullmatch(line):
            from ..commands.parser.completion import complete
            from .command_context import ShellContext

            words = complete(command[1].removesuffix(begun).split(), begun, ShellContext(shell))
        elif server := _SERVER.search(line):
            begun = server[2]
            words = [name for name in _server_functions(server[1]) if name.startswith(begun)]
        else:
            return {"completions": []}
        completions = [SimpleCompletion(word, type="dsh") for word in words if word.isprintable()]
        return {"completions": completions, "matched_fragment": begun, "suppress": True}

    return context_matcher(identifier="jupyter_dsh_market", priority=100)(match)


def _prompt_words(begun: str) -> list[str]:
    from ..agent.models.request import warm
    from .session import current_session

    warm()
    if not begun.startswith(("/", "@")):
        return []
    try:
        words = current_session().completions()
    except DshError:
        return []
    return [word for word in words if word.startswith(begun) or _bare(word).startswith(begun)]


def _server_functions(name: str) -> list[str]:
    """For `session.mcp["name"].`, which IPython will not evaluate. No server is started."""
    from .session import current_session

    try:
        return list(current_session().mcp.known_functions(name))
    except DshError:
        return []


def _bare(word: str) -> str:
    """`/skill` for `/plugin:skill`."""
    return word[0] + word[1:].rpartition(":")[2]

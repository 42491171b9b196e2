"""Turns a failure of the agent's code into a result, also where IPython would show it or exit."""

from __future__ import annotations

import builtins
import linecache
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...agent.tools.cells import PRIVATE_MARK
from ...system.secrets import learn_secrets, redact
from ..compat import EXIT_ARGUMENT, function_name

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

MOST_FRAMES = 6
LONGEST_MESSAGE = 2_000


def describe_error(error: BaseException, namespace: dict[str, Any]) -> str:
    """Return the error, with the lines of the user's and the agent's code that led to it.

    A script under `%run` counts as the user's. The text names no folder and no line of a library,
    so that it is the same on another machine.
    """
    lines = []
    for frame, number in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        source = linecache.getline(code.co_filename, number).strip()
        script = "" if frame.f_globals is namespace else f"{Path(code.co_filename).name}, "
        is_theirs = not script or frame.f_globals.get("__name__") == "__main__"
        if is_theirs and "['DshMagics']" not in source:
            cell = "".join(linecache.getlines(code.co_filename))
            learn_secrets(cell)  # The message may quote one.
            source = "[in a private cell]" if PRIVATE_MARK.search(cell) else source
            lines.append(f"{script}line {number}, in {function_name(code)}: {source}")
    if isinstance(error, SyntaxError):
        lines.append(f"line {error.lineno}: {(error.text or '').strip()}")
    message = str(error.msg if isinstance(error, SyntaxError) else error)
    message = redact(message[: 2 * LONGEST_MESSAGE])[:LONGEST_MESSAGE]  # a cut may halve a secret
    return "\n".join([*map(redact, lines[-MOST_FRAMES:]), f"{type(error).__name__}: {message}"])


@contextmanager
def catching_shell_errors(
    shell: InteractiveShell | None,
    fail: Callable[[BaseException], None],
    is_running: Callable[[], bool],
) -> Iterator[None]:
    """Give `fail` the errors that IPython would catch and show, and make `exit()` raise.

    Errors in `%run`, a nested cell, a figure or a `_repr_html_` never reach the code's caller.
    Other code that uses the shell while this code awaits is not affected.
    """
    with ExitStack() as undo:
        if shell is None:
            # Python's own would close stdin, from which approvals are read.
            _shadow(undo, builtins, exit=sys.exit, quit=sys.exit)
        else:
            _divert_shell(undo, shell, fail, is_running)
        yield


def _divert_shell(
    undo: ExitStack,
    shell: InteractiveShell,
    fail: Callable[[BaseException], None],
    is_running: Callable[[], bool],
) -> None:
    def show(exc_tuple: Any = None, *_: object, **__: object) -> None:
        error = exc_tuple[1] if exc_tuple else sys.exception()
        if error is not None:
            fail(error)
            if isinstance(error, KeyboardInterrupt):
                raise error
        elif last := getattr(sys, "last_value", None):  # `%tb`
            print(describe_error(last, shell.user_ns))

    def leave() -> None:
        """Raise `SystemExit` with the argument of `exit(3)`, which a kernel stores in the shell."""
        status = vars(shell)[EXIT_ARGUMENT]
        raise SystemExit if status is False else SystemExit(status)

    def divert(name: str, ours: Callable[..., None]) -> None:
        theirs = getattr(shell, name)

        def method(*args: object, **kwargs: object) -> None:
            (ours if is_running() else theirs)(*args, **kwargs)

        _shadow(undo, shell, **{name: method})

    divert("showtraceback", show)
    divert("showsyntaxerror", lambda *_, **__: show())
    divert("ask_exit", leave)
    _shadow(undo, shell, **{EXIT_ARGUMENT: False})


def _shadow(undo: ExitStack, owner: object, **attributes: object) -> None:
    own = vars(owner)
    for name, value in attributes.items():
        if name in own:
            undo.callback(own.__setitem__, name, own[name])
        else:
            undo.callback(own.pop, name, None)
        own[name] = value

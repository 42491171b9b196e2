"""The entry point of `jupyter dsh`."""

import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from ..commands.parser.grammar import parse
from ..display.report import Text
from ..display.text import as_json
from ..errors import DshError
from .context import TerminalContext
from .streams import write

INTERRUPTED = 130
PIPE_CLOSED = 141


def main(words: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. `words` defaults to the program's arguments."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows is not UTF-8.
    context = TerminalContext()
    try:
        return _run(sys.argv[1:] if words is None else words, context)
    except DshError as error:
        remedy = [Text(error.remedy)] if error.remedy else []
        context.show([Text(error.cause, "error"), *remedy])
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again on exit, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    finally:
        context.close()


def _run(words: Sequence[str], context: TerminalContext) -> int:
    invocation = parse(words, context)
    context.as_json = invocation.as_json
    report = invocation.run()
    context.end_progress()
    if invocation.as_json:
        print(as_json(report), flush=True)
    else:
        write(report.blocks, sys.stdout)
    return int(report.failed)

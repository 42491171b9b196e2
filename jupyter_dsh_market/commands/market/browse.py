"""`market`."""

from ...cli.terminal import TerminalContext
from ...display.report import Report
from ..parser.context import Context
from ..parser.grammar import execute
from ..parser.spec import Command


def market(context: Context) -> Report:
    """Browse, search and install plugins in the cell, as in the sidebar.

    Where there is no browser, this lists them.
    """
    if isinstance(context, TerminalContext) and not context.as_json and context.open_market():
        return Report(None)
    return execute(["list"], context)


COMMANDS = (Command("market", market),)

"""The `%dsh` and `%%dsh` magics.

To keep `%load_ext` fast, each magic imports what it needs when it first runs.
"""

from __future__ import annotations

import re
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand

from ..errors import DshError
from .compat import add_completer, add_first_transformer, replace_traceback
from .completion import complete
from .execution.last_error import track_errors
from .market_view import notebook_panel
from .notebook import channel
from .notebook.ran_cells import track_cells
from .request import current_request, in_kernel
from .warm_up import import_for_turn, prepare_for_turn

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .command_context import ShellContext
    from .session import Session

COMMANDS_BEFORE_A_TURN = ("model", "session", "skill", "allow")
"""A turn is likely after these commands, so they load the model library in the background."""

_TURN_CELL = re.compile(r"\s*%%dsh(?:[ \t]+(?P<line>[^\n]*))?\r?(?:\n(?P<body>.*))?", re.DOTALL)
_QUESTION_LINE = re.compile(r"%dsh (.*\?)\s*")


def register(shell: InteractiveShell) -> None:
    """Add the magics, their tab completion and the sidebar's comm target to `shell`, once."""
    if "DshMagics" in shell.magics_manager.registry:
        return
    magics = DshMagics(shell)
    shell.register_magics(magics)
    track_errors(shell)
    track_cells(shell)
    add_first_transformer(shell, magics.rewrite)
    add_completer(shell, partial(complete, shell))
    if in_kernel(shell):
        notebook_panel.register(shell)
        channel.register(shell)
        channel.listen("has a prompt", lambda page, data: import_for_turn())
        channel.listen("typing a prompt", lambda page, data: prepare_for_turn())


@magics_class
class DshMagics(Magics):
    shell: InteractiveShell

    @no_var_expand
    @line_magic("dsh")  # type: ignore[arg-type]
    def command(self, line: str) -> None:
        """Manage plugins and the agent. `%dsh help` lists the commands."""
        from ..commands.parser.grammar import parse
        from ..commands.parser.words import split
        from ..display.text import as_json

        context = self._context()
        with _without_traceback(), closing(context):
            words = split(line)
            invocation = parse(words, context)
            context.as_json = invocation.as_json
            report = invocation.run()
            if invocation.as_json:
                context.end_progress()
                print(as_json(report))
            else:
                context.report(report.blocks)
            if report.failed:
                raise DshError("The command did not succeed.", "Its report says what to fix.")
        if words and words[0] in COMMANDS_BEFORE_A_TURN:
            from ..agent.models.connections import preload_model_library

            with suppress(DshError):  # Without a model and a key there is nothing to load.
                context.session.model.check_key()
                preload_model_library()

    @no_var_expand
    @cell_magic("dsh")  # type: ignore[arg-type]
    def turn(self, line: str, body: str) -> None:
        """Ask the agent. Start with /name to use a skill; @name attaches a variable or a file.

        The first line may hold `--model NAME` and `--effort LEVEL`, for this turn alone.
        """
        with _without_traceback(), self._prepared(line, body) as (session, arguments):
            session.ask(**arguments)

    async def turn_async(self, line: str, body: str) -> None:
        """Run a `%%dsh` cell that `rewrite` has turned into an `await`."""
        with _without_traceback(), self._prepared(line, body) as (session, arguments):
            await session.ask_async(**arguments)

    @no_var_expand
    @cell_magic("dsh_pack")  # type: ignore[arg-type]
    def packed(self, line: str, body: str) -> None:
        """Load the pins and the recorded turns that `%dsh pack` wrote into this cell."""
        from .packed_cell import unpack

        with _without_traceback(), closing(self._context()) as context:
            context.report(unpack(context, body))

    def _context(self) -> ShellContext:
        from .command_context import KernelContext, ShellContext

        return (KernelContext if in_kernel(self.shell) else ShellContext)(self.shell)

    @contextmanager
    def _prepared(self, line: str, body: str) -> Iterator[tuple[Session, dict[str, Any]]]:
        """Yield the session, and the arguments with which to ask it for this cell's turn."""
        from ..agent.prompt_cell import read_prompt_cell
        from .asides import aside
        from .session import current_session

        cell = read_prompt_cell(line, body)
        session, request = current_session(), current_request(self.shell)
        # The turns of an aside follow each other, while a prompt cell replaces its own.
        name = request.id if request.aside else request.cell_id
        with aside(session, request.aside) if request.aside else nullcontext():
            yield session, {"prompt": cell.prompt, "cell": name, **cell.options}

    def rewrite(self, lines: list[str]) -> list[str]:
        """Rewrite our magics before IPython strips `>>>` or takes a final `?` for a help request.

        A `%%dsh` cell becomes an `await`, since a kernel gets clicks only while a cell awaits.
        A turn that is nested in `%%time` or `%%capture` cannot await, so it becomes a plain call.
        """
        cell = "".join(lines)
        if match := _TURN_CELL.fullmatch(cell):
            arguments = f"{match['line'] or ''!r}, {match['body'] or ''!r}"
            if self.shell.autoawait and current_request(self.shell).code.strip() == cell.strip():
                magics = "get_ipython().magics_manager.registry['DshMagics']"
                return [f"await {magics}.turn_async({arguments})\n"]
            return [f"get_ipython().magics_manager.registry['DshMagics'].turn({arguments})\n"]
        if "%dsh " not in cell or '"""' in cell or "'''" in cell or cell.lstrip().startswith("%%"):
            return lines
        return [_keep_question(line) for line in lines]


def _keep_question(line: str) -> str:
    """Rewrite a `%dsh` line that ends in `?`, so that the mark reaches the command."""
    match = _QUESTION_LINE.fullmatch(line)
    return f"get_ipython().run_line_magic('dsh', {match[1]!r})\n" if match else line


@contextmanager
def _without_traceback() -> Iterator[None]:
    """Show an error or an interrupt briefly. The cell still fails, so queued cells stop."""
    from ..display.text import printable

    try:
        yield
    except DshError as error:
        error.args = (printable(str(error)),)
        raise
    except (KeyboardInterrupt, CancelledError):
        raise replace_traceback(KeyboardInterrupt(), ["Interrupted."]) from None

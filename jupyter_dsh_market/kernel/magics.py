"""`%dsh` and `%%dsh`. Loading them imports nothing that they need to run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand

from ..errors import DshError
from .completion import matcher
from .market_view import notebook_panel as panel
from .request import current_request, in_kernel

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

WANTS_AGENT = ("model", "session", "skill", "allow")
"""After one of these commands a turn is likely, so the model library is loaded meanwhile."""

_TURN = re.compile(r"\s*%%dsh(?:[ \t]+(?P<line>[^\n]*))?\r?(?:\n(?P<body>.*))?", re.DOTALL)
_QUESTION = re.compile(r"%dsh (.*\?)\s*")


def register(shell: InteractiveShell) -> None:
    if "DshMagics" in shell.magics_manager.registry:
        return
    magics = DshMagics(shell)
    shell.register_magics(magics)
    shell.input_transformers_cleanup.insert(0, magics.rewrite)
    shell.Completer.custom_matchers.append(matcher(shell))
    if in_kernel(shell):
        panel.register(shell)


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
        from .context import KernelContext, ShellContext

        context = (KernelContext if in_kernel(self.shell) else ShellContext)(self.shell)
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
                raise DshError(f"%dsh {words[0]} did not succeed.", "Its report says what to mend.")
        if words and words[0] in WANTS_AGENT:
            from ..agent.models.request import warm

            with suppress(DshError):  # with no model, turns can only replay
                context.session.model.check_key()
                warm()

    @no_var_expand
    @cell_magic("dsh")  # type: ignore[arg-type]
    def turn(self, line: str, body: str) -> None:
        """Ask the agent. Start with /name to use a skill; @name attaches a variable or a file."""
        from .session import current_session

        with _without_traceback():
            current_session().ask(_prompt(line, body), cell=current_request(self.shell).cell)

    async def turn_async(self, line: str, body: str) -> None:
        from .session import current_session

        with _without_traceback():
            cell = current_request(self.shell).cell
            await current_session().ask_async(_prompt(line, body), cell=cell)

    def rewrite(self, lines: list[str]) -> list[str]:
        """Run before IPython's own rewriting, which strips `>>>` and takes a last `?` for help.

        A kernel hears buttons only while a cell awaits, and only a whole cell can await: not one
        nested in `%%time` or `%%capture`.
        """
        cell = "".join(lines)
        if match := _TURN.fullmatch(cell):
            arguments = f"{match['line'] or ''!r}, {match['body'] or ''!r}"
            if self.shell.autoawait and current_request(self.shell).code.strip() == cell.strip():
                magics = "get_ipython().magics_manager.registry['DshMagics']"
                return [f"await {magics}.turn_async({arguments})\n"]
            return [f"get_ipython().magics_manager.registry['DshMagics'].turn({arguments})\n"]
        if "%dsh " not in cell or '"""' in cell or "'''" in cell or cell.lstrip().startswith("%%"):
            return lines
        return [_keep_question(line) for line in lines]

    # Keeps it out of a console's check for complete input, to which one rewritten line is complete.
    rewrite.has_side_effects = True  # type: ignore[attr-defined]


def _keep_question(line: str) -> str:
    match = _QUESTION.fullmatch(line)
    return f"get_ipython().run_line_magic('dsh', {match[1]!r})\n" if match else line


def _prompt(line: str, body: str) -> str:
    prompt = "\n".join(filter(None, (line.strip(), body.strip("\r\n"))))
    if not prompt.strip():
        raise DshError("The cell has no prompt.", "Write it on the lines after %%dsh.")
    return prompt


@contextmanager
def _without_traceback() -> Iterator[None]:
    """Fail the cell, so that the cells queued behind it do not run, in a line or two."""
    from asyncio import CancelledError

    from ..display.text import printable

    try:
        yield
    except DshError as error:
        error.args = (printable(str(error)),)
        raise
    except (KeyboardInterrupt, CancelledError):
        interrupt: Any = KeyboardInterrupt()
        interrupt._render_traceback_ = lambda: ["Interrupted."]
        raise interrupt from None

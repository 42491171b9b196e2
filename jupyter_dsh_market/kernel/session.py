"""The public `Session`, which works on the user's variables and shows its turns where it runs."""

from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from ..agent.session import AgentSession
from ..agent.types.turn_options import TurnOptions
from ..cli.frontend import TerminalFrontend
from ..errors import DshError
from ..remedies import Surface, spelled_for
from .cell_turns import CellTurns
from .execution.interrupts import noting_interrupts
from .frontend import CellFrontend
from .notebook.editing.extension import NotebookEditing
from .notebook.extension import OpenNotebook
from .request import in_kernel
from .shared_market import shared_market
from .variables.extension import Namespace

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..agent.replay.paths.marks import PathMarks
    from ..agent.types.events import Turn
    from ..agent.types.extension import Extension
    from ..agent.types.frontend import Frontend
    from ..market.api import Market

log = logging.getLogger(__name__)

_lock = threading.Lock()
_current: Session | None = None


class Session(AgentSession):
    """A conversation with the agent.

    The agent's Python runs in IPython's namespace, or in `__main__` in a script. A notebook shows
    each turn in the cell that asked for it, and a script prints the steps on stderr.

    A new session starts with the model and effort of `current_session()`, and obeys its permission
    rules. Close the session, or use it in a `with` block, to stop the servers that it started.

    Args:
        market: Where the plugins and settings come from. By default, all sessions share one.
        frontend: What shows the turns and asks for approval. By default, it is the notebook cell
            or the terminal. Pass `Frontend()` to show nothing.
        extensions: Further sources of tools and context, beside the built-in ones.

    Example:
        >>> prices = [3, 4, 8]
        >>> with Session() as session:
        ...     session.gate.add("allow", ["Python"])
        ...     turn = session.ask("What is the mean of prices?")
        >>> print(turn.text)
    """

    def __init__(
        self,
        *,
        market: Market | None = None,
        frontend: Frontend | None = None,
        extensions: Sequence[Extension] = (),
    ) -> None:
        shell = _running_shell()
        notebook: list[Extension] = []
        if shell:
            notebook = [NotebookEditing(shell), OpenNotebook(shell, lambda: self.conversation)]
        super().__init__(
            market=market or shared_market(),
            frontend=frontend or _frontend_for(shell, self),
            extensions=(Namespace(shell), *notebook, *extensions),
        )
        self.may_pause = shell is not None
        self._cell_turns = CellTurns(shell, self._trim)
        self.gate.outer = lambda: _current.gate if _current else None
        if _current:
            self._model, self.settings.effort = _current._model, _current.settings.effort

    def _turn_marks(self) -> PathMarks:
        return self.path_marks(self._loadout or self.market.loadout())

    def _trim(self, cell: str, count: int) -> None:
        """Drop the turns of `cell` after its first `count`, also from the recording."""
        if self.conversation.trim(cell, count):
            try:
                self.recorder.turns_removed()
            except DshError as error:  # The next turn saves again, and reports any failure.
                log.warning("Could not remove a cell's old turns from the recording: %s", error)

    def ask(self, prompt: str, *, cell: str = "", **options: Unpack[TurnOptions]) -> Turn:
        with spelled_for(_surface()), self._cell_turns.next_name(cell) as name:
            return super().ask(prompt, cell=name, **options)

    async def ask_async(
        self, prompt: str, *, cell: str = "", **options: Unpack[TurnOptions]
    ) -> Turn:
        frontend = self.frontend
        if not isinstance(frontend, CellFrontend):
            with spelled_for(_surface()), self._cell_turns.next_name(cell) as name:
                return await super().ask_async(prompt, cell=name, **options)
        before, frontend.awaited = frontend.awaited, True
        try:
            with noting_interrupts(), self._cell_turns.next_name(cell) as name:
                return await super().ask_async(prompt, cell=name, **options)
        finally:
            frontend.awaited = before


def current_session() -> Session:
    """Return the session that `%dsh` and `%%dsh` use, and create it on the first call.

    It lasts as long as the process, so there is no need to close it.

    Raises:
        DshError: The session has to be created, and the settings cannot be read.

    Example:
        >>> current_session().turns[-1].text  # The answer to the last `%%dsh` cell.
    """
    global _current
    with _lock:
        if _current is None:
            _current = Session()
        return _current


def _surface() -> Surface:
    return "kernel" if _running_shell() else "script"


def _running_shell() -> InteractiveShell | None:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def _frontend_for(shell: InteractiveShell | None, session: Session) -> Frontend:
    if shell and in_kernel(shell):
        return CellFrontend(shell, session._turn_marks, lambda: session.conversation)
    return TerminalFrontend(answers=shell is not None)

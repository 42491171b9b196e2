"""A session that works on the user's variables and shows itself wherever it is called from."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ..agent.session import AgentSession
from ..cli.console import Console
from ..commands.remedies import for_script
from ..errors import DshError
from .asks import Asks
from .context import shared_market
from .execution.interrupts import noting_interrupts
from .output.cell import CellFrontend
from .request import in_kernel
from .variables.tools import Namespace

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..agent.replay.places import Places
    from ..agent.types.events import Turn
    from ..agent.types.extension import Extension
    from ..agent.types.frontend import Frontend
    from ..market.api import Market

_lock = threading.Lock()
_current: Session | None = None


class Session(AgentSession):
    """A conversation with the agent.

    Its Python runs in IPython's namespace, or in a script's `__main__`. Turns are shown in the
    cell; a script sees their steps on stderr. Pass `frontend=Frontend()` to show nothing.

    Running a notebook's cell again replaces the turns that it asked for.
    The kernel's permission rules hold for it, and it starts with the kernel's model and effort.
    """

    def __init__(
        self,
        *,
        market: Market | None = None,
        frontend: Frontend | None = None,
        extensions: Sequence[Extension] = (),
    ) -> None:
        shell = _running_shell()
        super().__init__(
            market=market or shared_market(),
            frontend=frontend or _frontend_for(shell, self._turn_places),
            extensions=(Namespace(shell), *extensions),
        )
        self._asks = Asks(shell, self._trim)
        self.gate.outer = lambda: _current.gate if _current else None
        if _current:
            self._model, self.settings.effort = _current._model, _current.settings.effort

    def _turn_places(self) -> Places:
        return self.places(self._loadout or self.market.loadout())

    def _trim(self, cell: str, count: int) -> None:
        if self.conversation.trim(cell, count) and self.link:
            with suppress(DshError):  # the next turn writes the order too, or says why it cannot
                self.link.save_removal()

    def ask(self, prompt: str, *, cell: str = "") -> Turn:
        with _remedies_for_here(), self._asks.next(cell) as name:
            return super().ask(prompt, cell=name)

    async def ask_async(self, prompt: str, *, cell: str = "") -> Turn:
        frontend = self.frontend
        if not isinstance(frontend, CellFrontend):
            with _remedies_for_here(), self._asks.next(cell) as name:
                return await super().ask_async(prompt, cell=name)
        before, frontend.awaited = frontend.awaited, True
        try:
            with noting_interrupts(), self._asks.next(cell) as name:
                return await super().ask_async(prompt, cell=name)
        finally:
            frontend.awaited = before


def current_session() -> Session:
    """The session that the magics use."""
    global _current
    with _lock:
        if _current is None:
            _current = Session()
        return _current


@contextmanager
def _remedies_for_here() -> Iterator[None]:
    try:
        yield
    except DshError as error:
        if not _running_shell():
            DshError.__init__(error, error.cause, for_script(error.remedy))
        raise


def _running_shell() -> InteractiveShell | None:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def _frontend_for(shell: InteractiveShell | None, places: Callable[[], Places]) -> Frontend:
    if shell and in_kernel(shell):
        return CellFrontend(shell, places)
    return Console(answers=True) if shell else Console(answers=False, reword=for_script)

"""What the market view asks a kernel about its own notebook.

Each question opens a comm, on a subshell so that a running cell does not hold it up. The answer
closes the comm. Nothing is imported until a question comes.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comm.base_comm import BaseComm

    from ...api.responses import Response
    from ...commands.parser.context import Context
    from ...market.loadout.loadout import Active, Loadout

TARGET = "jupyter_dsh_market.panel"


def register(shell: Any) -> None:
    panel = _Panel(shell.kernel)
    shell.events.register("pre_run_cell", panel.note_cell)
    shell.kernel.comm_manager.register_target(TARGET, panel.opened)


class _Panel:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self.note_cell()

    def note_cell(self, _: object = None) -> None:
        self._cell = self._kernel._parent_ident["shell"], self._kernel.get_parent("shell")

    def opened(self, comm: BaseComm, message: dict[str, Any]) -> None:
        # ipykernel gives what other threads print to the latest message, which is now ours.
        copy_context().run(self._kernel.set_parent, *self._cell)
        comm.close(dict(answer_words(message["content"]["data"]["words"])))


def answer_words(words: Sequence[str]) -> Response:
    """What the `%dsh` command gives as JSON or, for no words, the notebook's overview."""
    from ...api.responses import respond
    from ...commands.parser.context import Context
    from ...commands.parser.grammar import execute
    from ..session import current_session

    def work() -> Any:
        context = Context()
        context.surface, context.session = "kernel", current_session()
        context.market = context.session.market
        return execute(words, context).data if words else _overview(context)

    return respond(work)


def _overview(context: Context) -> dict[str, Any]:
    from ...commands.parser.grammar import execute
    from ...errors import DshError

    session = context.session
    try:
        model = session.model.name
    except DshError:  # none is chosen, which the view says in its own words
        model = ""
    usage = session.usage
    return {
        "model": model,
        "turns": len(session.turns),
        "tokens": usage.input_tokens + usage.output_tokens,
        "cost": usage.cost if usage.requests else 0,
        "loadout": _counts(context.market.loadout()),
        "servers": execute(["mcp", "--no-start"], context).data,
    }


def _counts(loadout: Loadout) -> dict[str, dict[str, int]]:
    """How many components of each kind are active, for each origin."""
    found: list[tuple[Active[Any], str]]
    found = [(each, f"{each.component.kind}s") for each in loadout.skills.values()]
    found += [(each, "hooks") for each in loadout.hooks]
    for kind in ("agents", "rules", "mcp_servers", "lsp_servers"):
        found += [(each, kind) for each in getattr(loadout, kind).values()]
    counts: dict[str, dict[str, int]] = {}
    for active, kind in found:
        own = counts.setdefault(active.origin.id, {})
        own[kind] = own.get(kind, 0) + 1
    return counts

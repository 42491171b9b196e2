"""Answers the requests of the market view's Notebook page, which is about this kernel's session.

Each request opens a comm on a subshell, so that a running cell does not delay it, and the response
closes that comm. To keep `%load_ext` fast, the commands are imported when the first request comes.
The other end is `labextension/src/lab/kernel.ts`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from IPython.core.getipython import get_ipython

from ...errors import DshError
from ..compat import create_comm, remember_output_target

if TYPE_CHECKING:
    from pathlib import Path

    from ...agent.types.frontend import Answers, Form
    from ...api.responses import Response
    from ...commands.context import CommandContext
    from ...market.loadout.loadout import Active, Loadout

TARGET = "jupyter_dsh_market.panel"


@cache
def output_restorer(shell: Any) -> Callable[[], None]:
    """Return a function that directs output to the latest cell again, after a view's request."""
    restore = remember_output_target(shell.kernel)

    def cell_started(_: object) -> None:
        nonlocal restore
        restore = remember_output_target(shell.kernel)

    shell.events.register("pre_run_cell", cell_started)
    return lambda: restore()


def register(shell: Any) -> None:
    """Start answering the sidebar's requests in the kernel of `shell`."""
    kernel = shell.kernel
    restore_output = output_restorer(shell)

    def answer(comm: Any, message: dict[str, Any]) -> None:
        restore_output()
        comm.close(dict(run_command(message["content"]["data"]["words"], message["buffers"])))

    kernel.comm_manager.register_target(TARGET, answer)
    # The sidebar looks for this comm to learn that we listen. As it is not primary, it sends no
    # `comm_open`, which a front end without our extension would refuse.
    kernel.comm_manager.register_comm(create_comm(target_name=TARGET, primary=False))


def run_command(words: Sequence[str], buffers: Sequence[bytes]) -> Response:
    """Respond with the data of the `%dsh` command `words`, or with an overview if it is empty.

    A buffer holds the key that the command will ask for. It is sent that way because a kernel's
    debug log shows the content of each message, but not its buffers.
    """
    from ...api.responses import respond
    from ...commands.context import CommandContext
    from ...commands.parser.grammar import execute
    from ..notebook.reading import saved_notebook
    from ..session import current_session

    class PageContext(CommandContext):
        def ask(self, form: Form) -> Answers:
            return {"key": bytes(buffers[0]).decode()} if buffers else None

        def own_notebook(self) -> Path | None:
            shell = get_ipython()
            return saved_notebook(shell.user_ns) if shell else None

    def work() -> Any:
        context = PageContext()
        context.surface, context.session = "kernel", current_session()
        context.market = context.session.market
        return execute(words, context).data if words else _overview(context)

    return respond(work)


def _overview(context: CommandContext) -> dict[str, Any]:
    """Return the session's model, its usage, its active components and its MCP servers."""
    from ...commands.parser.grammar import execute

    session = context.session
    try:
        model = session.model.name
    except DshError:  # No model is chosen. The view has its own message for that.
        model = ""
    usage = session.usage
    return {
        "model": model,
        "turns": len(session.turns),
        "tokens": usage.input_tokens + usage.output_tokens,
        "cost": usage.cost if usage.requests else 0,
        "loadout": _count_components(context.market.loadout()),
        "servers": execute(["mcp", "--no-start"], context).data,
    }


def _count_components(loadout: Loadout) -> dict[str, dict[str, int]]:
    """Count the active components by origin, and then by kind.

    The hooks of one event count as one, as they do on a plugin's card.
    """
    found: list[tuple[Active[Any], str]]
    found = [(each, f"{each.component.kind}s") for each in loadout.skills.values()]
    events = {(each.origin.id, each.component.event): each for each in loadout.hooks}
    found += [(each, "hooks") for each in events.values()]
    for kind in ("agents", "rules", "mcp_servers", "lsp_servers"):
        found += [(each, kind) for each in getattr(loadout, kind).values()]
    counts: dict[str, dict[str, int]] = {}
    for active, kind in found:
        own = counts.setdefault(active.origin.id, {})
        own[kind] = own.get(kind, 0) + 1
    return counts

"""Gets ready for the first turn before its cell is run.

Importing the model library takes a second or two. Nothing here sends a request, runs a hook or
starts a server.
"""

import logging
import threading
from functools import cache
from importlib import import_module

from ..errors import DshError

log = logging.getLogger(__name__)

MODULES = (".session", ".asides", "..agent.models.client", "..display.markdown.html")
SAMPLE = "Any text will do"
"""Drawing and searching for this fills the caches and indexes that the real prompt will need."""


@cache
def import_for_turn() -> None:
    """Start the imports on a thread, once. It reads no setting, as later cells may set some."""
    threading.Thread(target=_import, name="dsh-prepare", daemon=True).start()


@cache
def prepare_for_turn() -> None:
    """Start the imports and the rest of the work on a thread, once."""
    threading.Thread(target=_prepare, name="dsh-prepare", daemon=True).start()


def _import() -> None:
    # The first tool call needs jsonschema. It comes last, because it is slow to import too.
    for name in (*MODULES, "jsonschema"):
        import_module(name, __package__)


def _prepare() -> None:
    for name in MODULES:
        import_module(name, __package__)

    import anyio

    from ..agent.extensions.python_plugins import installed_plugins
    from ..agent.models.connections import connect
    from ..connectors.event_loop import submit
    from ..display.markdown.html import markdown_html
    from .session import current_session

    markdown_html(SAMPLE)
    submit(anyio.sleep(0)).result()  # anyio imports its networking on first use.
    try:
        session = current_session()
        session.path_marks(session.market.loadout())
        session.route(SAMPLE)
        session.market.search_skills(SAMPLE)
        installed_plugins(session.run_context())
        submit(connect(session.model, session.settings)).result()
    except DshError as error:  # The turn meets this error too, and shows it.
        log.debug("The first turn could not be prepared: %s", error)
    import_for_turn()

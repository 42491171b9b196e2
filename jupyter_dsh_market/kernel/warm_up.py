"""Gets ready for the first turn while its prompt is still being typed.

Importing the model library takes a second or two. Nothing here sends a request, runs a hook or
starts a server.
"""

import logging
import threading
from functools import cache
from importlib import import_module

from ..errors import DshError

log = logging.getLogger(__name__)

SAMPLE = "Any text will do"
"""Drawing and searching for this fills the caches and indexes that the real prompt will need."""


@cache
def prepare_for_turn() -> None:
    """Starts the work on a thread, the first time that it is called."""
    threading.Thread(target=_prepare, name="dsh-prepare", daemon=True).start()


def _prepare() -> None:
    from ..agent.models.connections import connect
    from ..connectors.event_loop import submit
    from ..display.markdown.html import markdown_html
    from .session import current_session

    import_module("..agent.models.client", __package__)
    markdown_html(SAMPLE)
    try:
        session = current_session()
        session.path_marks(session.market.loadout())
        session.route(SAMPLE)
        session.market.search_skills(SAMPLE)
        submit(connect(session.model, session.settings)).result()
    except DshError as error:  # The turn meets this error too, and shows it.
        log.debug("The first turn could not be prepared: %s", error)
    import_module("jsonschema")  # The first tool call needs it, and it is as slow to import.

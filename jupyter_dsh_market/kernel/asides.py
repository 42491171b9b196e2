"""Keeps an aside apart from the notebook's conversation and from its recording.

An aside is started from a cell, by Fix, Explain or Edit. It shares the session's model, permission
rules, servers and cost. The other end is `labextension/src/lab/asides/`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from ..agent.conversation import Conversation
from ..agent.session import AgentSession
from ..agent.types.content import Passage
from ..agent.types.recorder import Recorder

GUIDANCE = (
    "The user is asking about one cell of the open notebook. Your answer appears under that cell "
    "and is not saved. Make any change to a cell with NotebookEdit, and keep it small."
)


@contextmanager
def aside(session: AgentSession, aside_id: str) -> Iterator[None]:
    """Make the session's turns go on from those of the aside, and leave them unrecorded.

    An outside engine is left out too, because it would add them to a conversation of its own.
    """
    before = session.conversation, session.recorder, session.engine
    session.conversation, session.recorder = _conversation(aside_id), Recorder()
    session.engine = None
    try:
        yield
    finally:
        session.conversation, session.recorder, session.engine = before


@lru_cache(maxsize=32)
def _conversation(aside_id: str) -> Conversation:
    """Return an aside's conversation. The latest are kept, for follow-up questions."""
    conversation = Conversation()
    conversation.loaded["<aside>"] = Passage("notebook", GUIDANCE)
    return conversation

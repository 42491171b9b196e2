import pytest

from tests.support.frontend import Recorder
from tests.support.internals.agent import AgentSession, Extension, Tool


class Toolbox(Extension):
    """Tools made of async functions of a call, each with an effect and its keywords."""

    def __init__(self, tools):
        schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
        self._tools = [
            Tool(name, name, schema, run, effect) for name, (effect, run) in tools.items()
        ]

    async def tools(self, ctx):
        return self._tools


@pytest.fixture
def new_session():
    """`new_session(decide, Name=(effect, run))`; its front end is a `Recorder`."""
    sessions = []

    def new_session(decide=None, **tools):
        sessions.append(AgentSession(frontend=Recorder(decide), extensions=[Toolbox(tools)]))
        return sessions[-1]

    yield new_session
    for session in sessions:
        session.close()


@pytest.fixture
def restart(new_session):
    """A new session on the recording, as a restarted kernel has."""

    def restart(mode="auto", decide=None, *, allow=(), resume=False, **tools):
        session = new_session(decide, **tools)
        session.record("churn", mode, resume=resume)
        session.gate.add("allow", allow)
        return session

    return restart

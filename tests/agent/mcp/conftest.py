import pytest
from traitlets.config import Config

from jupyter_dsh_market import Market
from tests.support.frontend import Recorder
from tests.support.internals.agent import AgentSession
from tests.support.internals.commands import Context, execute
from tests.support.mcp_stdio import Sample


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path / "sample.journal")


@pytest.fixture
def other(tmp_path):
    return Sample(tmp_path / "other.journal")


@pytest.fixture
def new_session():
    """`new_session(**settings)` is what a new kernel would have, with those `McpSettings`."""
    sessions = []

    def new_session(**settings):
        market = Market(config=Config({"McpSettings": settings}))
        sessions.append(AgentSession(market=market, frontend=Recorder(decide="once")))
        return sessions[-1]

    yield new_session
    for session in sessions:
        session.close()


@pytest.fixture
def session(new_session):
    return new_session()


@pytest.fixture
def dsh(session):
    """`dsh("mcp", ...)` runs a command in `session`. `dsh.context` is what it runs in."""

    def dsh(*words):
        return execute(words, dsh.context)

    dsh.context = Context()
    dsh.context.session, dsh.context.market = session, session.market
    return dsh

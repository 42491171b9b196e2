from tests.agent.core.conftest import new_session, restart  # noqa: F401

"""Calls tools as the model does, through a real session's hooks and gate."""

import pytest

from jupyter_dsh_market.agent.session import AgentSession
from jupyter_dsh_market.agent.types.tool import Call
from tests.support.frontend import Recorder


class Agent:
    """With nobody to ask, until `user.decide` is set."""

    def __init__(self):
        self.user = Recorder()
        self.session = AgentSession(frontend=self.user)

    def rules(self, **rules):
        for behavior, texts in rules.items():
            self.session.gate.add(behavior, [texts] if isinstance(texts, str) else texts)

    def call(self, tool, /, **arguments):
        return self.session.perform(lambda ctx: ctx.call(tool, arguments))

    def decision(self, tool, /, grants=(), **arguments):
        async def decide(ctx):
            ctx.grants += grants
            found = (await ctx.tools())[tool] if isinstance(tool, str) else tool
            return self.session.gate.decide(Call("1", found, arguments, ctx))

        return self.session.perform(decide)

    def behavior(self, tool, /, **arguments):
        return self.decision(tool, **arguments).behavior


@pytest.fixture
def agent(home, project):
    made = Agent()
    with made.session:
        yield made

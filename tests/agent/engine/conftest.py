import json

import pytest

from tests.support.frontend import Recorder
from tests.support.internals.agent import AgentSession
from tests.support.internals.commands import Context, execute


class Notebook(Context):
    surface = "kernel"

    def __call__(self, *words):
        return execute(words, self)

    def play(self, *actions, cell=""):
        return self.session.ask(json.dumps(actions), cell=cell)

    def report(self, cell=""):
        return json.loads(self.play(["report"], cell=cell).text)


@pytest.fixture
def dsh():
    context = Notebook()
    with AgentSession(market=context.market, frontend=Recorder("once")) as context.session:
        yield context

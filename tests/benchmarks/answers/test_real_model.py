"""This test needs a real model. Set DSH_TEST_MODEL_URL to its endpoint to run it."""

import os
import shutil

import pytest

from tests.benchmarks.harness import LOAD, Notebook, variables
from tests.support.kernel import start_kernel

URL = os.environ.get("DSH_TEST_MODEL_URL")
TABLE = "import pandas as pd; df = pd.DataFrame({'rent': [610, 745, 990, 1203]})"
TURN = "__import__('jupyter_dsh_market').current_session().turns[-1]"


def take_turn(home, session, **endpoint):
    """Returns the answer, whether it was replayed, and the output of each step."""
    with start_kernel(environment=variables(home, **endpoint), folder=home) as started:
        kernel = Notebook(started, deadline=900)
        for cell in (LOAD, TABLE, f"%dsh allow Python\n%dsh session {session}"):
            kernel.run(cell)
        kernel.run("%%dsh\nWhat is the mean rent in @df?")
        kernel.run(f"_turn = {TURN}")
        return kernel.value("[_turn.text, _turn.replayed, [s.result.text for s in _turn.steps]]")


@pytest.mark.skipif(not URL, reason="DSH_TEST_MODEL_URL is not set")
@pytest.mark.timeout(1800)
def test_a_real_models_turn_replays_in_another_home_with_no_model(tmp_path):
    author, colleague = tmp_path / "author", tmp_path / "colleague"
    author.mkdir()
    answer, replayed, outputs = take_turn(author, "rents", DSH_BASE_URL=URL, DSH_MODEL="local")
    assert "887" in answer
    assert "887" in outputs[-1]
    assert not replayed

    shutil.copytree(author / ".dsh/sessions", colleague / ".dsh/sessions")
    assert take_turn(colleague, "rents --replay") == [answer, True, outputs]

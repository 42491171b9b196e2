"""Asks our agent each question as a test case of `eval`, on the side that has no skill."""

import json
import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from jupyter_dsh_market import Session
from tests.support.internals.evaluation import (
    Case,
    Check,
    Components,
    Matches,
    Origin,
    Runner,
    Subject,
)

from ..harness import variables
from .questions import NUMBER


def ask_ours(questions, endpoint, longest_wait):
    """Yields the answer, tokens, seconds and steps of each question.

    The seconds are those of the turn. Starting its kernel and loading the libraries is not timed.
    """
    with (
        TemporaryDirectory() as name,
        chdir(name),
        patch.dict(os.environ, variables(name, **endpoint), clear=True),
        Session() as session,
    ):
        home, model = Path(name), session.model
        nothing = Subject("no skill", home, Origin("none", "user", home, Components()))
        cases = [_case(question, home, longest_wait, session) for question in questions]
        runner = Runner(session, nothing, cases, model, model, allow=["Python"])
        for case in cases:
            attempt = runner.run_case(case, 1, with_skill=False).attempt
            tokens = attempt.usage.input_tokens + attempt.usage.output_tokens
            if attempt.error and not tokens:
                raise SystemExit(f"Question {case.name} could not be asked. {attempt.error}")
            steps = [(json.loads(call.arguments), call.result) for call in attempt.calls]
            yield attempt.answer, tokens, attempt.seconds, steps


def _case(question, folder, seconds, session):
    """The case only asks for a number. `Question` says if it is right, as it does for the peers."""
    return Case(
        str(question.id),
        f"@df {question.text}",
        (Check("The answer has a number.", Matches(NUMBER.pattern)),),
        folder,
        setup=question.setup,
        max_requests=session.settings.max_requests,
        seconds=seconds,
    )

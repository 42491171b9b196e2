"""`python -m tests.benchmarks.answers DATA URL` asks a real model questions about real tables."""

import argparse
import json
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.kernel import start_kernel

from ..harness import LOAD, Notebook, variables
from ..peers import python_of
from .questions import read_questions

LOOPS = Path(__file__).with_name("loops.py")
AGENTS = ("ours", "fenced_loop", "tool_loop", "smolagents")
LONGEST_WAIT = 3600
"""A model on a busy processor can take many minutes over one question."""


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.answers")
    parser.add_argument("data", type=Path, help="InfiAgent's folder examples/DA-Agent/data")
    parser.add_argument("url", help="the model's endpoint, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="local")
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=AGENTS)
    parser.add_argument("--level", choices=("easy", "medium", "hard"), default="easy")
    arguments = parser.parse_args()
    questions = read_questions(arguments.data.resolve(), arguments.level)
    endpoint = {"DSH_BASE_URL": arguments.url, "DSH_MODEL": arguments.model}
    print(f"| Agent | Right, of {len(questions)} | Tokens | Time |\n|---|---|---|---|")
    for agent in arguments.agents:
        if python := python_of(agent) if agent == "smolagents" else sys.executable:
            right, tokens, seconds = measure(agent, python, questions, endpoint)
            print(f"| {agent} | {right} | {tokens:,} | {seconds:.0f} s |", flush=True)
        else:
            print(f"| {agent} | It is not in DSH_TEST_PEERS. | | |")


def measure(agent, python, questions, endpoint):
    """Returns the right answers, tokens and seconds. Each transcript goes to stderr as JSON."""
    right = tokens = seconds = 0
    with scratch_kernel(python, endpoint) as kernel:
        kernel.run(f"{LOAD}\n%dsh allow Python" if agent == "ours" else "")
        for question in questions:
            kernel.run(f"%reset -f\nimport pandas as pd\ndf = pd.read_csv({question.table!r})")
            started = time.monotonic()
            answer, used, *steps = ask(kernel, agent, question.text)
            seconds += time.monotonic() - started
            is_right = question.is_answered_by(answer)
            right, tokens = right + is_right, tokens + used
            transcript = [agent, question.id, is_right, question.text, *steps, answer]
            print(json.dumps([*transcript, question.label]), file=sys.stderr, flush=True)
    return right, tokens, seconds


@contextmanager
def scratch_kernel(python, endpoint):
    """The model's code really runs, so it gets an empty folder and home."""
    with TemporaryDirectory() as home:
        environment = variables(home, HF_HUB_OFFLINE="1", **endpoint)
        with start_kernel(environment=environment, folder=home, python=python) as kernel:
            yield Notebook(kernel, LONGEST_WAIT)


def ask(kernel, agent, text):
    if agent != "ours":
        kernel.run(f"_got = __import__('runpy').run_path({str(LOOPS)!r})[{agent!r}]({text!r}, df)")
        return kernel.value("_got")
    kernel.run("%dsh reset")
    kernel.run(f"%%dsh\n@df {text}")
    kernel.run("_turn = __import__('jupyter_dsh_market').current_session().turns[-1]")
    tokens = "_turn.usage.input_tokens + _turn.usage.output_tokens"
    steps = "[(dict(step.arguments), step.result.text) for step in _turn.steps]"
    return kernel.value(f"[_turn.text, {tokens}, {steps}]")


if __name__ == "__main__":
    main()

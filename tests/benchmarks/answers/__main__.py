"""`python -m tests.benchmarks.answers DATA URL` asks a real model questions about real tables."""

import argparse
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.kernel import start_kernel

from ..harness import Notebook, variables
from ..peers import python_of
from .ours import ask_ours
from .questions import read_dabench, read_everyday

LOOPS = Path(__file__).with_name("loops.py")
AGENTS = ("ours", "fenced_loop", "tool_loop", "smolagents")
LONGEST_WAIT = 3600
"""A model on a busy processor can take many minutes over one question."""


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.answers")
    parser.add_argument(
        "data",
        type=Path,
        help="InfiAgent's folder examples/DA-Agent/data, or a clone of seaborn-data",
    )
    parser.add_argument("url", help="the model's endpoint, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="local")
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=AGENTS)
    parser.add_argument(
        "--questions",
        choices=("easy", "medium", "hard", "everyday"),
        default="easy",
        help="a level of InfiAgent-DABench, or the everyday questions about seaborn-data",
    )
    arguments = parser.parse_args()
    data, chosen = arguments.data.resolve(), arguments.questions
    questions = read_everyday(data) if chosen == "everyday" else read_dabench(data, chosen)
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
    if agent == "ours":
        answers = ask_ours(questions, endpoint, LONGEST_WAIT)
    else:
        answers = ask_peer(agent, python, questions, endpoint)
    right = tokens = seconds = 0
    for question, (answer, used, spent, *steps) in zip(questions, answers, strict=True):
        is_right = question.is_answered_by(answer)
        right, tokens, seconds = right + is_right, tokens + used, seconds + spent
        transcript = [agent, question.id, is_right, question.text, *steps, answer]
        print(json.dumps([*transcript, question.labels]), file=sys.stderr, flush=True)
    return right, tokens, seconds


def ask_peer(agent, python, questions, endpoint):
    """Yields the answer, tokens and seconds of each question.

    The model's code really runs, so it gets an empty folder and home.
    """
    loop = f"__import__('runpy').run_path({str(LOOPS)!r})[{agent!r}]"
    with TemporaryDirectory() as home:
        environment = variables(home, HF_HUB_OFFLINE="1", **endpoint)
        with start_kernel(environment=environment, folder=home, python=python) as started:
            kernel = Notebook(started, LONGEST_WAIT)
            kernel.run(f"import {'smolagents, ' * (agent == 'smolagents')}openai")  # Not timed.
            for question in questions:
                kernel.run(f"%reset -f\n{question.setup}")
                began = time.monotonic()
                kernel.run(f"_got = {loop}({question.text!r}, df)")
                seconds = time.monotonic() - began
                yield *kernel.value("_got"), seconds


if __name__ == "__main__":
    main()

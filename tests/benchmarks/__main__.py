"""`python -m tests.benchmarks [AREA...] [--sources NAME...]` prints Markdown tables."""

import argparse
import os
import sys
import time
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path

from . import peers, tables
from .harness import open_bench, variables
from .sources import NAMES

AREAS = ("startup", "market", "requests", "first_turn", "notebook", "routing")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--sources", nargs="+", choices=NAMES, default=NAMES)
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(unknown)}")
    peers.leave_the_network()
    print(tables.heading(), flush=True)
    with open_bench(arguments.sources) as bench:
        clean = variables(bench.home("harness"))
        os.environ.clear()
        os.environ.update(clean)
        with chdir(Path.home()), redirect_stdout(sys.stderr):
            figures = [each for area in arguments.areas or AREAS for each in measure(area, bench)]
        print(tables.render(figures, bench.skipped), flush=True)


def measure(area, bench):
    """Its own tables go to stderr at once, so that a later failure loses nothing."""
    started = time.monotonic()
    figures = list(import_module(f".{area}", __package__).figures(bench))
    print(f"{area}, {time.monotonic() - started:.0f} s:{tables.render(figures, [])}", flush=True)
    return figures


main()

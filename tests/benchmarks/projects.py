"""Replay and `sync`, each at a size and at ten times that size."""

from dataclasses import replace
from itertools import islice

from jupyter_dsh_market import Market, Session
from tests.support.internals.agent import Recording

from .harness import LOAD, Figure, interleave, notebook, timed
from .model import TOOL, Stopwatch
from .sources import source

LINEAR = 15
"""Ten times the work may take this many times as long before it counts as faster growth."""


def figures(bench):
    yield from replay(bench)
    yield from sync(bench)


def replay(bench):
    home, tool = bench.home("replay"), TOOL.format(name="double")
    with Stopwatch() as model, model.notebook(home, tool, "%dsh session one") as kernel:
        model.steps(kernel, "%%dsh\nGo", ["double"])
    for turns in (100, 1_000):
        _repeat(home, turns)

    def cells(kernel, turns):
        yield timed(kernel.run, f"%dsh session {turns} --replay")
        for number in range(turns):
            yield timed(kernel.run, f"%%dsh\nTurn {number}", expect="replayed")

    start = home, LOAD, tool, "%dsh session one"
    with notebook(*start) as one, notebook(*start) as other:
        short, long, few, many = cells(one, 100), cells(other, 1_000), 0, 0
        for elapsed in short:
            few, many = few + elapsed, many + sum(islice(long, 10))
    yield Figure("Replay, a cell with one step, mean of 1,000", many / 1_000, limit=20)
    yield Figure("Replay of 1,000 turns", many, "100 turns", few, ratio=LINEAR)


def _repeat(home, turns):
    """Copy the recorded turn, since recording a thousand live would take most of the run."""
    (take,) = Recording(home, "one").takes.values()
    market, recording, ids = Market(home), Recording(home, str(turns)), []
    marks = Session(market=market).path_marks(market.loadout())
    for number in range(turns):
        ids.append(recording.add(replace(take, prompt=f"Turn {number}"), ids, marks))


def sync(bench):
    large = source(bench.scratch, "large")

    def project(count):
        add = f"%dsh source add {large.repository.as_uri()}"
        install = f"%dsh install {' '.join(large.plugins[:count])}"
        return notebook(bench.home(f"sync-{count}"), LOAD, add, install, "%dsh lock", "%dsh sync")

    with project(20) as small, project(200) as big:
        few, many = interleave(
            15,
            few=lambda _: timed(small.run, "%dsh sync", expect="20"),
            many=lambda _: timed(big.run, "%dsh sync", expect="200"),
        ).values()
    yield Figure("`%dsh sync` with nothing to do, 20 plugins", few, limit=20)
    yield Figure("The same, 200 plugins", many, "20 plugins", few, ratio=LINEAR)

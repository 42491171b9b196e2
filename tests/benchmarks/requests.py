"""How much a first request sends, and how much the requests of a long analysis do."""

import json
from itertools import pairwise
from os.path import commonprefix

from tests.support.model import call, say

from .harness import DATA, Figure
from .model import Stopwatch
from .peers import FOUND
from .sources import source
from .surfaces import Claude

PLOT_TURNS = 150
PLOT = """import matplotlib.pyplot as plt, numpy as np
plt.scatter(*np.random.default_rng({seed}).normal(size=(2, 1000)), alpha=0.5)
plt.show()"""
CLAUDE = "Claude Code"


def figures(bench):
    with Stopwatch() as model:
        yield from requests(bench, model)
        yield from plots(bench, model)


def requests(bench, model):
    home, theirs = bench.home("requests"), bench.home("requests-claude")
    claude = FOUND[CLAUDE] and Claude(theirs)

    def sizes(*holding):
        kernel.run("%dsh reset")
        return model.turn(kernel, *holding)[1], claude and model.claude(theirs, *holding)[1]

    with model.notebook(home) as kernel:
        size, peer = sizes()
        yield Figure("First request, no plugin", size, CLAUDE, peer, "kB", limit=4.5)
        if not bench.has(DATA, "Without DSH_TEST_DATA, turns with real plugins were left out."):
            return
        real = source(bench.scratch, "real")
        ids = [f"{name}@{real.id}" for name in real.plugins[:25]]
        kernel.run(f"%dsh source add {real.repository.as_uri()}\n%dsh install {' '.join(ids)}")
        if claude:
            claude.add(real.clone("claude"))
            claude.install(*ids)
        size, peer = sizes("api-design-principles")
        yield Figure("First request, 25 plugins", size, CLAUDE, peer, "kB", limit=9)


def plots(bench, model):
    """A long analysis, in which the agent draws a different scatter plot in each turn."""
    model.arrivals.clear()
    with model.notebook(bench.home("plots"), "%dsh allow Python") as kernel:
        for turn in range(PLOT_TURNS):
            # The scripted model would count an image's Base64 as tokens, and cause compaction.
            drawing = say("", call("Python", code=PLOT.format(seed=turn)), prompt_tokens=1000)
            model.script(drawing, say(f"Sample {turn} shows no trend.", prompt_tokens=1000))
            kernel.run(f"%%dsh\nPlot sample {turn}")
    sent = [json.dumps(json.loads(body)["messages"]) for _, body in model.arrivals]
    assert "Plot sample 0" in sent[-1]
    assert "image_url" in sent[-1]
    repeated = sum(len(commonprefix(pair)) for pair in pairwise(sent))  # noqa: RUF071
    sizes = [len(body) / 1000 for _, body in model.arrivals]
    work = f"{PLOT_TURNS} turns with a plot in each"
    yield Figure(f"{work}: the last request", sizes[-1], unit="kB", limit=1000)
    yield Figure(f"{work}: the largest request", max(sizes), unit="kB", limit=1000)
    kept = 100 * repeated / sum(map(len, sent))
    yield Figure(f"{work}: bytes in the cached prefix", kept, unit="%", limit=75)

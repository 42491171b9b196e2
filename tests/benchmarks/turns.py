"""What a turn costs before and between the model's replies, and how much it sends."""

import json
import sys
from itertools import pairwise
from os.path import commonprefix
from statistics import median

from tests.support.loadouts import SERVER
from tests.support.model import call, say
from tests.support.repositories import write_tree

from .harness import DATA, Figure, interleave, memory, notebook, output, terminal, timed
from .model import PROMPT, TOOL, Stopwatch
from .peers import FOUND
from .sources import source
from .surfaces import Claude

STEPS = 20
PLOT_TURNS = 150
PLOT = """import matplotlib.pyplot as plt, numpy as np
plt.scatter(*np.random.default_rng({seed}).normal(size=(2, 1000)), alpha=0.5)
plt.show()"""
CLAUDE = "Claude Code"
LIBRARY = """
import os
import pydantic_ai
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

pydantic_ai.BANNER_ENABLED = False
os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
url, key = os.environ["DSH_BASE_URL"], os.environ["DSH_API_KEY"]
provider = OpenAICompatibleProvider("endpoint", base_url=url, api_key=key)
agent = pydantic_ai.Agent(OpenAIChatModel("scripted", provider=provider))
"""
BARE_TOOL = '''
@agent.tool_plain
async def double(number: int) -> int:
    """Double a number."""
    return 2 * number

async def listen(context, events):
    async for _ in events:
        pass
'''
BARE_TURN = "print((await agent.run('Go', event_stream_handler=listen)).output)"


def figures(bench):
    with Stopwatch() as model:
        yield from cold(bench, model)
        yield from steps(bench, model)
        yield from requests(bench, model)
        yield from plots(bench, model)


def cold(bench, model):
    home = bench.home("cold")

    def first_cell(cell, opened):
        with opened as kernel:
            return timed(kernel.run, cell), memory(kernel.pid)

    model.script(*["Done."] * 10)
    ours, floor, cli, script = interleave(
        5,
        ours=lambda _: first_cell(f"%%dsh\n{PROMPT}", model.notebook(home)),
        floor=lambda _: first_cell(LIBRARY, notebook(home, **model.environment)),
        cli=lambda _: timed(lambda: terminal(home, "run", PROMPT, **model.environment)),
        script=lambda _: timed(
            lambda: output(home, sys.executable, "-c", LIBRARY, **model.environment)
        ),
    ).values()
    assert len(model.requests) == 10
    beside = "importing the model library"
    yield Figure("First turn in a cold kernel", ours[0], beside, floor[0], ratio=1.15)
    yield Figure("First turn in a cold kernel, peak memory", ours[1], beside, floor[1], "MB")
    yield Figure("`jupyter-dsh run`", cli, beside, script)


def steps(bench, model):
    home, calls = bench.home("steps"), ["double"] * STEPS
    with (
        model.notebook(home, TOOL.format(name="double")) as kernel,
        notebook(home, LIBRARY, BARE_TOOL, **model.environment) as bare,
    ):

        def ours(_):
            kernel.run("%dsh reset")
            return median(model.steps(kernel, "%%dsh\nGo", calls))

        step, floor = interleave(
            9, ours=ours, floor=lambda _: median(model.steps(bare, BARE_TURN, calls))
        ).values()
    yield Figure("Each tool step", step, "pydantic-ai alone", floor, ratio=1.5)


def requests(bench, model):
    home, theirs = bench.home("requests"), bench.home("requests-claude")
    claude = FOUND[CLAUDE] and Claude(theirs)

    def race(rounds, *holding):
        def ours(_):
            kernel.run("%dsh reset")
            return model.turn(kernel, *holding)

        peer = claude and (lambda _: model.claude(theirs, *holding))
        found = interleave(rounds, ours=ours, peer=peer)
        return zip(found["ours"], found["peer"] or (None, None), strict=True)

    with model.notebook(home) as kernel:
        _, (size, peer) = race(1)
        yield Figure("First request, no plugin", size, CLAUDE, peer, "kB", limit=4.5)
        if not bench.has(DATA, "Without DSH_TEST_DATA, turns with real plugins were left out."):
            return
        real = source(bench.scratch, "real")
        ids = [f"{name}@{real.id}" for name in real.plugins[:25]]
        kernel.run(f"%dsh source add {real.repository.as_uri()}\n%dsh install {' '.join(ids)}")
        if claude:
            claude.add(real.clone("claude"))
            claude.install(*ids)
        _, (size, peer) = race(1, "api-design-principles")
        yield Figure("First request, 25 plugins", size, CLAUDE, peer, "kB", limit=9)
        write_tree(home, {".dsh/mcp.json": three_servers(home)})
        write_tree(theirs, {".claude.json": three_servers(home)})
        (wait, peer), _ = race(7, "api-design-principles", "mcp__three__refundInvoice")
        work = "Prompt to request, warm kernel, 25 plugins and 3 servers"
        yield Figure(work, wait, f"a new {CLAUDE} process", peer, limit=50)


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


def three_servers(folder):
    """They have different numbers of tools, since servers that are alike run only once."""
    script = write_tree(folder, {"server.py": SERVER}) / "server.py"
    servers = {
        name: {"command": sys.executable, "args": [str(script), str(tools)]}
        for tools, name in enumerate(("one", "two", "three"), 4)
    }
    return {"mcpServers": servers}

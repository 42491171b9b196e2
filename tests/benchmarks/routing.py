"""Routing among the real skills of the test data: its time, its quality and its request."""

import shutil
from pathlib import Path

from tests.support import routing
from tests.support.loadouts import server_files
from tests.support.repositories import commit, marketplace, write_tree

from .harness import DATA, Figure, interleave, terminal
from .model import PROMPT, Stopwatch

SESSION = "from jupyter_dsh_market import Session; session = Session()"


def figures(bench):
    if not bench.has(DATA, "Without DSH_TEST_DATA, routing was left out."):
        return
    home, folder = bench.home("routing"), Path.home()
    loadout = routing.install_skills(DATA, folder / "skills")
    commit(folder / "skills")
    terminal(home, "source", "add", (folder / "skills").as_uri())
    terminal(home, "install", *(origin.id for origin in loadout.origins))
    size = f"{len(loadout.skills):,} skills"
    related, unrelated = routing.prompts(DATA)
    quality = routing.measure([loadout], related, unrelated)
    yield Figure(f"Right skill in the first five, {size}", 100 * quality.hit5, unit="%", limit=84)
    yield Figure("The same with the gate on", 100 * quality.offered, unit="%", limit=76)
    yield Figure("Silent on unrelated prompts", 100 * quality.silent, unit="%", limit=90)
    with Stopwatch() as model:
        yield from times(home, folder, model, size, [prompt for prompt, _ in related[::10]])
        write_tree(home / "tools", marketplace("tools", {"store": server_files(300)}))
        install = "%dsh source add ./tools\n%dsh install store --trust"
        with model.notebook(home, install) as kernel:
            _, sent = model.turn(kernel, "300 MCP tools", "<shortlist>")
        yield Figure(f"First request, {size} and 300 MCP tools", sent, unit="kB", limit=16)


def times(home, folder, model, size, prompts):
    def first(indexed):
        if not indexed:
            shutil.rmtree(home / ".dsh/market/index")
        with model.notebook(home, SESSION) as kernel:
            return kernel.repeat(f"assert session.route({PROMPT!r})", 1)

    kept, anew = interleave(3, kept=lambda _: first(True), anew=lambda _: first(False)).values()
    yield Figure(f"First routing in a new kernel, {size}", kept, "indexing them again", anew)

    def route(kernel):
        return lambda number: kernel.repeat(f"session.route({prompts[number]!r})", 1)

    with model.notebook(home, SESSION) as one, model.notebook(folder, SESSION) as other:
        pinned, live = interleave(len(prompts), pinned=route(one), live=route(other)).values()
    yield Figure(f"Routing a prompt, {size}", pinned, limit=10)
    yield Figure("The same from a live folder, which is looked over", live, "pinned", pinned)

"""How long the first turn of a new kernel in JupyterLab waits before its request is sent."""

from functools import partial

from playwright.sync_api import expect

from tests.support.browser import Tab, chromium, serve
from tests.support.processes import until

from .harness import LOAD, Figure, interleave, variables
from .model import PROMPT, Stopwatch
from .peers import FOUND

KEYSTROKE_MS = 200
"""This is 60 words a minute, so the prompt takes under nine seconds to type."""
ROUNDS = 3


def figures(bench):
    home, theirs = bench.home("first-turn"), bench.home("first-turn-claude")
    with (
        Stopwatch() as model,
        chromium() as browser,
        serve("lab", folder=home, environment=variables(home, **model.environment)) as server,
    ):
        tab = Tab(browser, server).visit()
        typed, unprepared, claude = interleave(
            ROUNDS,
            typed=partial(first_turn, tab, model, typed=True),
            unprepared=partial(first_turn, tab, model, typed=False),
            claude=FOUND["Claude Code"] and (lambda _: model.claude(theirs)[0]),
        ).values()
    work = "First turn in JupyterLab, after the prompt was typed"
    yield Figure(work, typed, "a prompt that was already there", unprepared)
    yield Figure(work, typed, "a new Claude Code process", claude, ratio=0.5)


def first_turn(tab, model, number, *, typed):
    """The milliseconds from running the cell to its request."""
    name = f"{'typed' if typed else 'unprepared'}-{number}.ipynb"
    tab.open_notebook(LOAD, "%%dsh\n" + ("" if typed else PROMPT), name=name)
    tab.run(0)
    expect(tab.cell(0).locator(".jp-InputPrompt")).to_have_text("[1]:")
    if typed:
        tab.cell(1).locator(".cm-line").last.click()
        tab.page.keyboard.type(PROMPT, delay=KEYSTROKE_MS)
    else:
        tab.page.wait_for_timeout(len(PROMPT) * KEYSTROKE_MS)
    model.script("Done.")
    # Polling the page for the answer would slow it down, so the model is watched first.
    wait, _ = model.first_request(lambda: (tab.run(1), until(lambda: model.arrivals)))
    expect(tab.cell(1)).to_contain_text("tokens in")
    tab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    tab.page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    return wait

"""What a large open notebook adds to a turn, in JupyterLab and Chromium."""

import time
from base64 import b64encode
from io import BytesIO
from random import Random

from nbformat import v4, write
from PIL import Image

from tests.support.browser import Tab, chromium, serve
from tests.support.processes import until

from .harness import LOAD, Figure, interleave, variables
from .model import PROMPT, Stopwatch

CELLS = 1000
ROUNDS = 15
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# The clock starts as JupyterLab hands the cell to the kernel's connection. So it leaves out
# JupyterLab's own work on a long notebook, and includes ours in the page.
CLOCK = """() => {
    const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
    const requestExecute = kernel.requestExecute;
    kernel.requestExecute = (...args) => (window.began = Date.now(), requestExecute(...args));
}"""


def figures(bench):
    folder = bench.home("notebook")
    with (
        Stopwatch() as model,
        chromium() as browser,
        serve("lab", folder=folder, environment=variables(folder, **model.environment)) as lab,
    ):
        small, large = (open_notebook(Tab(browser, lab), count) for count in (0, CELLS))
        taken = interleave(
            ROUNDS,
            small=lambda _: turn(small, model),
            large=lambda _: turn(large, model, f"value_{CELLS - 1}"),
        )
    (floor, floor_size), (ours, size) = taken["small"], taken["large"]
    work = f"Added to a turn by {CELLS:,} cells with 50 MB of outputs"
    yield Figure(work, ours - floor, "the turn in an empty notebook", floor, limit=50)
    yield Figure(f"{work}, size", size - floor_size, "its request", floor_size, unit="kB")


def cells_with_outputs(count):
    """Every other cell has a 70 kB plot, and the rest, with the last, have 30 kB of text."""
    Image.frombytes("L", (229, 229), Random(0).randbytes(229**2)).save(png := BytesIO(), "png")
    plot = v4.new_output("display_data", {"image/png": b64encode(png.getvalue()).decode()})
    text = v4.new_output("stream", text="epoch 1, loss 0.25, auc 0.901\n" * 1000)
    return [
        v4.new_code_cell(
            f"value_{n} = fit(data, {n})\nshow(value_{n})", outputs=[(plot, text)[n % 2]]
        )
        for n in range(count)
    ]


def open_notebook(tab, count):
    cells = cells_with_outputs(count)
    cells = [v4.new_code_cell(LOAD), *cells, v4.new_code_cell(f"%%dsh\n{PROMPT}")]
    name = f"cells-{count}.ipynb"
    write(v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL}), tab.server.folder / name)
    tab.visit(f"lab/workspaces/{count}/tree/{name}").wait_for_kernel(name)
    tab.page.evaluate(CLOCK)
    tab.run(0)
    tab.last = count + 1
    return tab


def turn(tab, model, *holding):
    """Milliseconds from the start of the cell until its request, and the request's kilobytes."""
    model.arrivals.clear()
    model.script("Done.")
    tab.page.wait_for_timeout(500)
    tab.run(tab.last)
    until(lambda: model.arrivals, 300)
    tab.wait_for_kernel(f"cells-{tab.last - 1}.ipynb")
    arrival, body = model.arrivals[0]
    assert all(text.encode() in body for text in (PROMPT, *holding))
    arrival += time.time() - time.perf_counter()
    return arrival * 1000 - tab.page.evaluate("began"), len(body) / 1000

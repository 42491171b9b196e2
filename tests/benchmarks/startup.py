"""What the package adds to a kernel and to a server that have not used it yet."""

import sys

from .harness import Figure, interleave, notebook, output, timed
from .peers import FOUND

# Added to a started server, since the difference of two whole starts is lost in their noise.
SERVER = """
import os, sys, time
from jupyter_server.serverapp import ServerApp

app, name = ServerApp.instance(), sys.argv[1]
app.initialize(["--log-level=ERROR"], find_extensions=False, new_httpserver=False)
manager, routes = app.extension_manager, len(app.web_app.default_router.rules)
before = time.process_time()
manager.add_extension(name, enabled=True)
manager.link_extension(name)
manager.load_extension(name)
app.io_loop.run_sync(lambda: manager.start_extension(name))
spent = time.process_time() - before
assert len(app.web_app.default_router.rules) > routes
print(spent * 1000, flush=True)
os._exit(0)
"""


def figures(bench):
    def load(python, module, magic):
        def sample(_):
            with notebook(bench.home(module), python=python) as kernel:
                elapsed = timed(kernel.run, f"%load_ext {module}")
                assert kernel.value(f"bool(get_ipython().find_cell_magic({magic!r}))")
                return elapsed

        return python and sample

    def start(python, module):
        def sample(_):
            printed = output(bench.home(module), python, "-c", SERVER, module)
            return float(printed.splitlines()[-1])

        return python and sample

    peer = "Jupyter AI"
    ours, theirs = interleave(
        3,
        ours=load(sys.executable, "jupyter_dsh_market", "dsh"),
        theirs=load(FOUND[peer], "jupyter_ai_magic_commands", "ai"),
    ).values()
    yield Figure("`%load_ext`", ours, peer, theirs, ratio=1 / 40)

    peer = "Notebook Intelligence"
    ours, theirs = interleave(
        3,
        ours=start(sys.executable, "jupyter_dsh_market"),
        theirs=start(FOUND[peer], "notebook_intelligence"),
    ).values()
    yield Figure("Server start, CPU added", ours, peer, theirs, ratio=1 / 40)

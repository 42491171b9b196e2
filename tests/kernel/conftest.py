import os

import pytest

from tests.support.kernel import start_kernel
from tests.support.model import call

AFRESH = """
import os, sys, warnings
from jupyter_dsh_market.kernel import session, shared_market
from jupyter_dsh_market.kernel.notebook.ran_cells import track_cells
track_cells(get_ipython()).clear()
if session._current:
    session._current.close()
session._current = sys.last_value = None
shared_market.shared_market.cache_clear()
warnings.filters[:] = vars(sys).setdefault("first_warning_filters", warnings.filters.copy())
os.environ.clear()
os.environ.update({environment!r}, MPLBACKEND="module://matplotlib_inline.backend_inline")
os.chdir({folder!r})
get_ipython().reset(new_session=False)
# dsh: private
"""


@pytest.fixture(scope="session")
def shared_kernel(tmp_path_factory):
    """Starting a kernel and importing the model library takes seconds, so tests share one."""
    folder = str(tmp_path_factory.mktemp("kernel"))
    environment = {"HOME": folder, "PATH": os.environ["PATH"]}
    with start_kernel(environment=environment, folder=folder) as kernel:
        kernel.do("%load_ext jupyter_dsh_market")
        yield kernel


@pytest.fixture
def kernel(shared_kernel, model, project):
    """A kernel with no variables and a new session, in this test's home and project."""
    shared_kernel.do(AFRESH.format(environment=dict(os.environ), folder=str(project)))
    return shared_kernel


@pytest.fixture
def python(kernel, model):
    """Has the agent run each piece of code. Gives the cell's run and what the model was told."""
    kernel.do("%dsh allow Python")

    def run(*codes):
        model.script(*(call("Python", code=code) for code in codes), "Done.")
        return kernel.do("%%dsh\nGo.", by="notebook"), model.results()[-len(codes) :]

    return run

"""The main job, with requests as Colab's page sends them.

tests/run.py also runs this with the lowest declared versions, which include Colab's pins. Colab's
own `google.colab` is in no registry, so a stand-in answers for the two functions that we call.
"""

import pytest

from tests.support.kernel import start_kernel
from tests.support.model import KEY, call
from tests.support.shop import open_shop

STAND_IN = """
import sys, types
page = types.SimpleNamespace(secrets={}, cells=None)
sys.modules["google.colab"] = types.ModuleType("google.colab")
sys.modules["google.colab.userdata"] = types.SimpleNamespace(get=lambda name: page.secrets[name])
sys.modules["google.colab._message"] = types.SimpleNamespace(
    blocking_request=lambda kind: page.cells and {"ipynb": {"cells": page.cells}}
)
"""


@pytest.fixture
def colab(model, monkeypatch):
    """A kernel that has no key in its environment."""
    monkeypatch.delenv("DSH_API_KEY")
    with start_kernel() as kernel:
        kernel.do(STAND_IN)
        kernel.do(f"page.secrets['DSH_API_KEY'] = bytes({list(KEY.encode())}).decode()")
        kernel.do("%load_ext jupyter_dsh_market")
        yield kernel


def run(kernel, cell, code, **options):
    return kernel.do(code, by="console", metadata={"colab": {"cell_id": cell}}, **options)


def cell(id, source, kind="code", **fields):
    return {"cell_type": kind, "metadata": {"id": id}, "source": source.splitlines(True), **fields}


def test_the_main_job_and_then_the_cells_on_the_page(colab, model, tmp_path):
    run(colab, "data", "import sqlite3, pandas as pd\norders = pd.DataFrame({'amount': [2, 3, 5]})")
    run(colab, "save", "orders.to_sql('orders', sqlite3.connect('shop.db'), index=False)")
    run(colab, "source", f"%dsh source add {open_shop(tmp_path / 'shop')}")
    run(colab, "install", "%dsh install charts sqlite --trust\n%dsh skill plot\n%dsh market")
    run(colab, "record", "%dsh allow mcp__sqlite__sqlite\n%dsh session shop")
    run(colab, "print", "print('rows:', len(orders))\n6 * 7")
    assert colab.complete("%dsh ses")["matches"] == ["session"]
    assert colab.complete("%%dsh\nPlot @ord")["matches"] == ["@orders"]

    model.script(
        call("mcp__sqlite__sqlite__query", database="shop.db", sql="select * from orders"),
        call("Python", code="orders.plot()\ntotal = int(orders.amount.sum())"),
        "The total is 10.",
    )
    # A kernel that can receive clicks would wait for one, but for this front end's lack of widgets.
    colab.do("import jupyter_dsh_market.kernel.frontend as f; f.APPEAR_SECONDS = 0")
    first = run(colab, "ask", "%%dsh\nPlot @orders.", answers=["y"])
    assert len(first.prompts) == 1
    if colab.value("sys.modules['ipykernel'].version_info[:2]") < [7, 4]:
        assert "comm_open" not in {each["msg_type"] for each in first.messages}
    assert any("image/png" in each.get("data", ()) for each in first.outputs)
    assert "Use **twenty** bins." in model.sent(0)
    assert "rows: 3" in model.sent(0)
    assert "<output>\n42\n</output>" in model.sent(0)
    assert "amount" in model.results(1)[0]
    assert KEY in str(model.headers[0])
    assert not colab.value(f"{KEY!r} in __import__('os').environ.values()")

    colab.do("del total")
    again = run(colab, "ask", "%%dsh\nPlot @orders.", answers=["y"])
    assert "replayed" in again.text
    assert (colab.value("total"), len(model.requests)) == (10, 3)

    printed = [{"output_type": "stream", "name": "stdout", "text": ["from yesterday\n"]}]
    cells = [
        cell("notes", "# Plan\nAmounts are in euros.", "markdown"),
        cell("hidden", "salary = 1234  # dsh: private"),
        cell("old", "print(when)", outputs=printed),
        cell("ask", "%%dsh\nWhich currency?"),
        cell("below", "further_down = 1"),
    ]
    colab.do(f"page.cells = {cells!r}")
    model.script("Euros.")
    run(colab, "ask", "%%dsh\nWhich currency?")
    sent = model.sent()
    assert "Amounts are in euros." in sent
    assert "from yesterday" in sent
    assert [each for each in ("salary", "further_down", "The total is 10.") if each in sent] == []

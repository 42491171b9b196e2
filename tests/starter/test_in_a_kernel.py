import re
import sqlite3
from contextlib import closing

from jupyter_dsh_market import Market, Session
from tests.support.internals.formats import lint
from tests.support.kernel import start_kernel
from tests.support.model import call, text_of
from tests.support.repositories import write_tree


def sample_code(request):
    """Reply as a model would that follows the skill it was sent last."""
    text = "\n".join(map(text_of, request["messages"]))
    return call("Python", code=re.findall(r"```python\n(.*?)```", text, re.DOTALL)[-1])


def test_the_starter_has_nothing_for_validate_to_report(plugins):
    catalog, faults = lint(plugins.parent)
    assert (catalog.name, len(catalog.plugins), faults) == ("starter", 4, [])


def test_each_plugin_does_its_job_as_its_own_text_says(model, project):
    write_tree(project, {"data/raw/orders.csv": "original"})
    with closing(sqlite3.connect(project / "shop.db")) as connection:
        connection.executescript("CREATE TABLE orders (key); INSERT INTO orders VALUES (1), (1);")

    with start_kernel() as kernel:
        kernel.do("%load_ext jupyter_dsh_market")
        kernel.do("%dsh install dataframes analysis-review raw-data-guard sqlite --trust")
        kernel.do("%dsh allow Python mcp__sqlite__sqlite")

        def turn(prompt, *replies):
            model.script(*replies, "Done.")
            kernel.do(f"%%dsh\n{prompt}")
            return model.results()[-1]

        query = call("mcp__sqlite__sqlite__query", database="shop.db", sql="SELECT 6 * 7 AS n")
        assert turn("Ask the database.", query) == "n\n42\n(1 row)"

        turn("/query-sqlite", sample_code)
        kernel.do("df = left = right = orders")
        assert "1 rows repeat an earlier row" in turn("/profile-dataframe df", sample_code)
        assert "Rows: inner 4" in turn("/check-join", sample_code)

        overwrite = call("Python", code="df.to_csv('data/raw/orders.csv')")
        assert "data/raw holds raw data" in turn("Save it.", overwrite)
        assert (project / "data/raw/orders.csv").read_text() == "original"

        brief = {"description": "Review", "prompt": "Check it."}
        review = call("Agent", subagent_type="analysis-review:reviewer", **brief)
        assert "They stand." in turn("/review", review, "They stand.")
        assert set(model.tools(-2)) == {"Read", "Glob", "Grep", "Inspect", "Python"}


def test_a_relative_path_means_the_same_database_as_it_does_in_python(project, monkeypatch):
    (project / ".dsh").mkdir()
    (project / "sub").mkdir()
    market = Market(project)
    market.install("sqlite")
    market.trust("sqlite")
    with Session(market=market) as session:
        for number, folder in enumerate((project, project / "sub")):
            monkeypatch.chdir(folder)
            with closing(sqlite3.connect("a.db")) as connection:
                connection.execute(f"CREATE TABLE t AS SELECT {number} AS n")
            rows = session.mcp["sqlite"].query(database="a.db", sql="SELECT n FROM t")
            assert rows == {"n": [number]}

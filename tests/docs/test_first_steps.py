import json
import re
import sys

import nbformat

from jupyter_dsh_market import Market
from tests.docs.pages import examples
from tests.support.model import call
from tests.support.repositories import commit, write_tree

ORDERS = "import pandas as pd\norders = pd.DataFrame({'customer': ['Ada', 'Bo'], 'spent': [9, 0]})"
PLOT = call("Python", code="orders.plot.bar(x='customer');")


def test_the_readme_installs_locks_asks_and_replays(knowledge_work, kernel, model, project):
    start, question = examples("README.md#jupyter-dsh-market")
    kernel.do(ORDERS)
    kernel.do(start)
    model.script(PLOT, "Bo stopped.")
    turn = kernel.do(question, by="console", answers=["y"])

    assert "explore-data" in model.sent(0)
    assert not any(name.startswith("mcp__") for name in model.tools(0))
    assert any("image/png" in each.get("data", {}) for each in turn.outputs)
    assert "data@knowledge-work-plugins" in (project / "dsh.lock").read_text()

    kernel.do(start)
    again = kernel.do(question)
    assert "Bo stopped." in again.text
    assert "replayed" in again.text
    assert len(model.requests) == 2


def test_getting_started_chooses_a_model(kernel):
    [choose] = examples("getting-started.md#choose-a-model")
    assert "Set OPENAI_API_KEY" in kernel.run(choose).text
    kernel.do("%env OPENAI_API_KEY=never-sent-0123")
    assert "openai:NAME" in kernel.do(choose).text


def test_getting_started_installs_and_asks(knowledge_work, kernel, model):
    [install] = examples("getting-started.md#install-a-plugin")
    [question] = examples("getting-started.md#ask")
    shown = kernel.do(install, by="notebook")
    assert "application/vnd.jupyter.widget-view+json" in shown.outputs[-1]["data"]
    assert "data" in [plugin.name for plugin in Market().plugins()]

    kernel.do(ORDERS)
    model.script("Bo stopped.")
    assert "Bo stopped." in kernel.do(question).text
    assert "profile-dataframe" in model.sent()
    assert "Ada" in model.sent()


def test_a_terminal_asks_with_a_rule_and_with_piped_text(sh, model, project):
    [lines] = examples("getting-started.md#from-a-terminal")
    commit(project, {"orders.csv": "customer,spent\nAda,9\n"})
    model.script(call("Bash", command="git log --format=%s"), "One commit.", "Orders.")
    done = sh(lines)

    assert done.stdout.split() == ["One", "commit.", "Orders."]
    assert "git log" in done.stderr
    assert model.results(1)[0].strip() == "Change"
    assert "Ada,9" in model.sent()
    assert "Python" not in model.tools()


def test_a_command_is_the_same_in_a_notebook_and_a_terminal(kernel, sh):
    cell, line = examples("commands.md#commands")
    for run, example in [(kernel.do, cell), (sh, line)]:
        run(example)
        assert Market().uninstall("dataframes") == ["dataframes@starter"]


def test_a_session_computes_on_a_scripts_variables(sh, model, project):
    [script] = examples("agent.md#from-python")
    write_tree(project, {"script.py": script})
    model.script(call("Python", code="sum(prices) / len(prices)"), "It is 5.")
    done = sh(f"'{sys.executable}' script.py")

    assert model.results() == ["5.0"]
    assert "It is 5." in done.stdout
    assert "Python" in done.stderr


def test_the_settings_are_read(home, kernel):
    [general] = examples("settings.md#settings")
    [aliases] = examples("agent.md#subagents")
    write_tree(home, {".jupyter/jupyter_dsh_config.py": general + aliases})
    kernel.do("%env DSH_MODEL=\n%env DSH_BASE_URL=\nfrom jupyter_dsh_market import current_session")

    assert re.search("✓ +settings", kernel.run("%dsh doctor").text)
    chosen = kernel.do("%dsh model --json").json
    assert (chosen["model"], chosen["origin"]) == ("deepseek:deepseek-flash", "jupyter_dsh_config")
    assert kernel.value("current_session().settings.max_cost") == 1
    assert "opus" in kernel.value("current_session().settings.model_aliases")


def test_a_colleagues_ci_restores_the_plugins_and_replays_with_no_model(
    knowledge_work, kernel, sh, model, project, tmp_path, monkeypatch
):
    [start] = examples("reproducibility.md#reproducibility")
    [ci] = examples("reproducibility.md#in-ci")
    cells = [start, "%dsh allow Python", "%%dsh\n/explore-data"]
    kernel.do("%dsh source add anthropics/knowledge-work-plugins\n%dsh install data\n%dsh lock")
    model.script(call("Python", code="print(6 * 7)"), "All is well.")
    for cell in cells:
        kernel.do(cell)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, project / "churn.ipynb")

    monkeypatch.setenv("DSH_HOME", str(tmp_path / "colleague"))
    for name in model.environment:
        monkeypatch.delenv(name)
    sh(ci)
    outputs = json.dumps(nbformat.read(project / "churn.nbconvert.ipynb", 4).cells[-1].outputs)
    assert "All is well." in outputs
    assert "replayed" in outputs


def test_a_value_is_returned_and_rows_are_labelled(kernel, model):
    [value] = examples("labelling-rows.md#ask-for-a-value")
    [rows] = examples("labelling-rows.md#ask-about-every-row")
    model.script('{"name": "Granada", "country": "Spain"}')
    model.script(*[lambda request: "bad" if "Broke" in str(request) else "good"] * 2)
    kernel.do(value)
    shown = kernel.do(rows, by="notebook")
    assert kernel.value("[city.name, moods]") == ["Granada", ["good", "bad"]]
    assert "2 done" in shown.text

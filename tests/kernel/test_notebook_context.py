"""What a turn sees of its notebook, in a real kernel with a scripted page."""

import json
from base64 import b64encode
from io import BytesIO

import pytest
from nbformat import v4, write
from PIL import Image

from tests.support.model import call
from tests.support.page import ScriptedNotebook

KEY = "sk-ant-api03-" + "Zq8xW2vLp9Rt4YbN7mKd" * 4


def plot():
    Image.new("RGB", (2, 2)).save(png := BytesIO(), "png")
    return {"data": {"image/png": b64encode(png.getvalue()).decode(), "text/plain": "<Figure>"}}


@pytest.fixture
def notebook(kernel):
    return ScriptedNotebook(kernel)


def sent(model, number=-1):
    return json.dumps(model.requests[number]["messages"], ensure_ascii=False)


def prompts(model):
    """The last line of each message from the user, in the latest request."""
    users = [each for each in model.requests[-1]["messages"] if each["role"] == "user"]
    return [each["content"].splitlines()[-1] for each in users]


def test_near_cells_come_whole_and_far_ones_as_lines_and_each_only_once(notebook, model):
    for number in range(300):
        notebook.add(f"c{number}", f"step_{number} = 1\nbody_{number}()", {"text": "x" * 900})
    notebook.add("keys", f"token = '{KEY}'")
    notebook.add("table", "show(sales)", {"text": "North 17"}, plot())
    notebook.add("first", "%%dsh\nWhat is in the table above?")
    notebook.add("below", "later = 1")
    notebook.add("second", "%%dsh\nAnd now?")
    model.script("North.", "The same.")

    run = notebook.run("first")
    request = sent(model)
    assert all(text in request for text in ("North 17", "body_299", "step_290 = 1 …", "image_url"))
    assert not any(text in request for text in ("body_290", "step_0 ", "later", KEY[-20:]))
    assert 7000 < len(model.requests[0]["messages"][-1]["content"][0]["text"].encode()) < 8400
    assert "Sent from the notebook: 7 cells, 1 image, the first line of" in run.text
    assert "North 17" in run.html
    assert KEY[-20:] not in run.html
    assert max(len(each["ids"]) for name, each in notebook.requests if name == "cells") <= 12

    notebook.cells["c299"]["source"] = "edited()"
    del notebook.cells["keys"]
    notebook.run("second")
    before, after = (each["messages"] for each in model.requests)
    assert after[: len(before)] == before
    added = after[-1]["content"]
    assert all(text in added for text in ("later = 1", "edited()", "Disregard cell keys"))
    assert "body_298" not in added
    assert "step_290" not in added


def test_an_empty_notebook_adds_nothing_and_a_setting_turns_the_cells_off(notebook, model):
    notebook.add("load", "")
    notebook.add("ask", "%%dsh\nHello.")
    model.script("Hi.", "Hi.")
    assert "Sent" not in notebook.run("ask").text
    assert "Cells" not in sent(model)

    notebook.cells["load"]["source"] = "unsent = 1"
    notebook.kernel.do(
        "from jupyter_dsh_market import current_session\n"
        "current_session().market.config.ContextSettings.notebook_budget = 0"
    )
    notebook.run("ask")
    assert "unsent" not in sent(model)


def test_the_conversation_is_the_prompt_cells_above(notebook, model):
    model.script(*["Fine."] * 9)
    for name in "ABC":
        notebook.add(name, f"%%dsh\n{name}?")
        notebook.run(name)

    def conversation(order):
        notebook.arrange(order)
        notebook.run(order[-1])
        return "".join(prompts(model)).replace("?", "")

    notebook.add("N", "%%dsh --effort low\nN?")
    notebook.arrange("ANBC")
    notebook.run("N")
    assert prompts(model) == ["A?", "N?"]
    assert conversation("ANBC") == "ANBC"
    assert conversation("BANC") == "BANC"
    deleted = notebook.cells["A"]
    assert conversation("BNC") == "BNC"
    notebook.cells["A"] = deleted
    assert conversation("ABNC") == "ABNC"

    notebook.cells["B"] |= {"source": "%%dsh\nReworded?", "outputs": [{"text": "Old answer"}]}
    assert conversation("ABNC") == "ANC"
    assert "Reworded?" in sent(model)
    assert "Old answer" not in sent(model)
    order = "__import__('jupyter_dsh_market').current_session().conversation.order.prompts_above"
    assert notebook.kernel.value(order) == [["A", "A?"], ["B", "Reworded?"], ["N", "N?"]]


def test_read_and_mentions_give_the_live_cells_and_never_a_private_one(notebook, model, project):
    saved = [v4.new_code_cell("old = 1"), v4.new_code_cell("# dsh: private\nsalary = 91234")]
    write(v4.new_notebook(cells=saved), project / "analysis.ipynb")
    write(v4.new_notebook(cells=saved), project / "copy.ipynb")
    uuid = "0a1b2c3d-1111-2222-3333-444455556666"
    notebook.add("pay", "salary = 91234", {"text": "Ann 91234"})
    notebook.add("ask", "%%dsh\nCompare @cell:0a1b2c3d and @analysis.ipynb.")
    notebook.add(uuid, "unsaved()", plot())
    notebook.add("next", "%%dsh\nAgain, with @cell:pay.")
    read = {"file_path": "analysis.ipynb"}
    model.script(call("Read", **read), call("Read", **read, cell_id="0a1b2c3d"), "Seen.")
    notebook.run("ask")
    assert sent(model, 0).count("unsaved()") == 2
    whole, one = model.results()
    assert "salary" in whole
    assert "unsaved()" in one
    assert "salary" not in one
    assert "old = 1" not in sent(model)
    assert sent(model).count('"type": "image_url"') == 4

    notebook.cells["pay"]["source"] = "# dsh: private\nsalary = 91234\n1 / 0"
    notebook.kernel.run(notebook.cells["pay"]["source"], cell="pay", page=notebook)
    model.script(
        call("Read", **read),
        call("Read", file_path="copy.ipynb"),
        call("Grep", pattern="salary", output_mode="content"),
        "Seen.",
    )
    notebook.run("next")
    assert "old = 1" in sent(model)
    assert "has a private cell" in sent(model)
    assert not any(text in sent(model) for text in ("salary = ", "Ann", "ZeroDivision"))


def test_a_page_that_starts_inside_a_cell_is_taken_back_once_that_is_private(notebook, model):
    source = "import payroll\nsalary = 91234"
    notebook.add("pay", source, {"text": "Ann"})
    notebook.add("open", "shown = 1")
    notebook.add("ask", "%%dsh\nRead on.")
    notebook.add("next", "%%dsh\nAnd now?")
    model.script(call("Read", file_path="analysis.ipynb", offset=3), "Seen.", "Fine.")
    notebook.run("ask")
    assert "91234" in model.results()[0]

    notebook.cells["pay"]["source"] = f"# dsh: private\n{source}"
    notebook.run("next")
    assert "\tshown = 1" in json.loads(sent(model))[3]["content"]
    assert not any(text in sent(model) for text in ("91234", "Ann"))


def test_without_the_extension_it_has_the_cells_that_ran_and_the_saved_file(kernel, model, project):
    write(v4.new_notebook(cells=[v4.new_code_cell("old = 1")]), project / "analysis.ipynb")
    options = {"by": "notebook"}
    kernel.do(f"__vsc_ipynb_file__ = {str(project / 'analysis.ipynb')!r}", **options)
    kernel.do("print('first try')", cell="table", **options)
    kernel.do("print('rows', 6 * 7)\ndisplay({'a': 2 * 4})\n3 * 33", cell="table", **options)
    kernel.do("from PIL import Image; Image.new('RGB', (2, 2))", **options)
    kernel.do("print('hidden')  # dsh: private", **options)
    kernel.do("print('scratch')", cell="scratch", **options)
    model.script("One.", call("Read", file_path="analysis.ipynb"), "Two.")
    kernel.do("%%dsh\nDeleted prompt.", cell="gone", **options)
    kernel.do("pass", metadata={"deletedCells": ["gone", "scratch"]}, **options)
    kernel.do("%%dsh\nKept prompt.", **options)

    assert all(
        text in sent(model)
        for text in ("rows 42", "{'a': 8}", "99", "[image]", "as it was last saved")
    )
    assert not any(text in sent(model) for text in ("first try", "hidden", "scratch", "Deleted"))


def test_a_recorded_turn_replays_when_other_cells_change_and_sends_nothing(notebook, model):
    notebook.add("data", "rows = 1")
    notebook.add("A", "%%dsh\nA?")
    notebook.add("B", "%%dsh\nB?")
    model.script("One.", "Two.")
    notebook.kernel.do("%dsh session study")
    assert "Sent from" in notebook.run("A").text
    notebook.run("B")

    notebook.cells["data"]["source"] = "rows = 1  # A new comment."
    notebook.kernel.do("%dsh session study --replay")
    replayed = notebook.run("A").text + notebook.run("B").text
    assert all(text in replayed for text in ("One.", "Two."))
    assert "Sent from" not in replayed
    assert len(model.requests) == 2


def test_a_turn_whose_page_has_closed_goes_on_with_the_cells_that_ran(notebook, model):
    notebook.add("data", "rows = 1")
    notebook.add("ask", "%%dsh\nHow many?")
    notebook.run("data")
    notebook.is_open = False
    model.script("One.")
    channel = "__import__('sys').modules['jupyter_dsh_market.kernel.notebook.channel']"
    notebook.kernel.do(f"{channel}.open_page()._gone = True", page=notebook)  # It waits less.
    assert "is no longer open" in notebook.run("ask").text
    assert "rows = 1" in model.sent()


def test_a_vs_code_cell_replaces_its_turn_and_its_uri_is_not_recorded(kernel, model, project):
    options = {"by": "notebook", "cell": "vscode-notebook-cell:/a.ipynb#W1sZmlsZQ%3D%3D"}
    model.script("One.", "Two.")
    kernel.do("%dsh session study")
    kernel.do("%%dsh\nFirst?", **options)
    kernel.do("%%dsh\nSecond?", **options)
    assert prompts(model) == ["Second?"]
    assert "vscode" not in (project / ".dsh/sessions/study.jsonl").read_text()

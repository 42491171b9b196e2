"""Prompt cells, their answers and the choice of a model, as JupyterLab and Notebook show them."""

import re

from playwright.sync_api import expect

from tests.support.browser import Tab, serve, write_notebook
from tests.support.model import KEY
from tests.support.processes import until
from tests.support.repositories import write_tree

ANSWER = "שלום `df` עולם\n\n- אחת\n\n```python\ntotal = df + 1\n```\n\n```sql\nSELECT 1\n```"


def sources(tab):
    return tab.page.evaluate(
        "jupyterapp.shell.currentWidget.model.sharedModel.cells.map(cell => cell.source)"
    )


def test_a_prompt_is_added_typed_as_prose_and_answered_with_code_to_insert(desk, shared_model):
    page, keyboard = desk.page, desk.page.keyboard
    (desk.server.folder / "sales 2024.csv").write_text("region\nNorth\n")
    desk.open_notebook("df = dates = 41", name="prose.ipynb")
    desk.run(0)
    assert not desk.has_imported("pydantic_ai")
    page.locator(".jp-NotebookPanel-toolbar [data-command='dsh:add-prompt']").click()
    prompt = desk.cell(2)
    expect(prompt.locator(".cm-content")).to_be_focused()
    expect(desk.cell(1).locator(".jp-InputPrompt")).to_have_text("[2]:")
    # Only typing goes as far as to load anyio's networking.
    until(
        lambda: (
            keyboard.type("x")
            or keyboard.press("Backspace")
            or desk.has_imported("anyio._backends")
        )
    )

    keyboard.type("do and for differences in @d")
    keyboard.press("Tab")
    matches = page.locator(".jp-Completer-match:visible")
    expect(matches.nth(0)).to_have_text("@dates")  # Other tests' files may follow the variables.
    expect(matches.nth(1)).to_have_text("@df")
    expect(matches.filter(has_text="differences")).to_have_count(0)
    keyboard.type("f")
    keyboard.press("Enter")
    keyboard.type(" and @sal")
    keyboard.press("Tab")
    expect(page.locator(".jp-Completer-match:visible")).to_have_text(['@"sales 2024.csv"'])
    keyboard.press("Enter")
    expect(prompt.locator(".dsh-prompt-name")).to_have_text(["@df", '@"sales 2024.csv"'])
    expect(prompt.locator(".cm-line").nth(1).locator("span")).to_have_count(2)  # and no keyword
    keyboard.type("\n@df מה זה")
    directions = "lines => lines.map(line => getComputedStyle(line).direction)"
    assert prompt.locator(".cm-line").evaluate_all(directions) == ["ltr", "ltr", "rtl"]

    shared_model.script(ANSWER)
    keyboard.press("Control+Enter")
    expect(prompt).to_contain_text("tokens in")
    assert "North" in shared_model.sent()
    assert prompt.locator(".dsh-answer :is(p, li, pre)").evaluate_all(directions) == [
        *("rtl", "rtl", "ltr", "ltr")
    ]
    expect(prompt.locator(".dsh-answer > p")).to_have_css("text-align", "start")
    page.context.grant_permissions(["clipboard-read"])
    prompt.get_by_role("button", name="Copy").nth(1).click()
    assert page.evaluate("navigator.clipboard.readText()") == "SELECT 1"
    prompt.get_by_role("button", name="Insert", exact=True).click()
    assert sources(desk)[1::2] == ["%load_ext jupyter_dsh_market", "total = df + 1"]

    desk.cell(3).locator(".jp-InputPrompt").click()
    keyboard.press("p")
    expect(desk.cell(4).locator(".dsh-prompt .cm-content")).to_be_focused()
    assert sources(desk)[3:] == ["total = df + 1", "%%dsh\n"]
    keyboard.press("Control+a")
    keyboard.type("for")
    expect(desk.cell(4).locator(".cm-line span")).to_have_text("for")  # It is Python again.


def test_a_model_is_chosen_and_tested_and_its_key_is_written_to_one_file(
    browser, model, home, project, monkeypatch, capsys
):
    for name in model.environment:
        monkeypatch.delenv(name)
    write_notebook(project / "analysis.ipynb", "%load_ext jupyter_dsh_market", "%dsh session one")
    kernel = {"argv": ["python", "-m", "ipykernel_launcher", "--debug", "-f", "{connection_file}"]}
    kernel |= {"display_name": "Python 3", "language": "python"}
    write_tree(home / ".local/share/jupyter/kernels/python3", {"kernel.json": kernel})
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")
    with serve("notebook") as server:
        tab = Tab(browser, server)
        with tab.page as page:
            tab.visit("notebooks/analysis.ipynb").wait_for_kernel()
            tab.run(0)
            expect(tab.run(1)).to_contain_text("Session one")
            tab.open_sidebar("dsh:notebook")
            page.get_by_role("button", name="Choose a model").click()
            dialog = page.get_by_role("dialog")
            dialog.get_by_label("Provider").select_option("OpenAI-compatible endpoint")
            dialog.get_by_label("Base URL").fill(model.url)
            dialog.get_by_role("textbox", name="Model", exact=True).fill("scripted")
            dialog.get_by_label("API key").fill("a-wrong-key-123456")
            dialog.get_by_role("button", name="Test the connection").click()
            expect(dialog.get_by_role("alert")).to_contain_text("The key for scripted was refused")
            model.script("OK", f"Your key is {KEY}.")
            dialog.get_by_label("API key").fill(KEY)
            dialog.get_by_role("button", name="Test the connection").click()
            expect(dialog).to_contain_text("The model answered in")
            dialog.get_by_role("button", name="Use this model").click()
            expect(page.locator(".dshm-facts")).to_contain_text("scripted")

            page.locator(".jp-NotebookPanel-toolbar [data-command='dsh:add-prompt']").click()
            expect(tab.cell(2).locator(".cm-content")).to_be_focused()
            page.keyboard.type("What is my key?")
            page.keyboard.press("Control+Enter")
            expect(tab.cell(2)).to_contain_text(re.compile("Your key is .*tokens in", re.DOTALL))
            page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    log = capsys.readouterr().out
    assert "--ask-key" in log  # The kernel has logged the messages that it received.
    assert KEY not in log
    files = [path for folder in (home, project) for path in folder.rglob("*") if path.is_file()]
    assert {"one.jsonl", "history.sqlite"} <= {path.name for path in files}
    assert [path.name for path in files if KEY.encode() in path.read_bytes()] == ["api-keys.json"]

"""Fix, Explain and Edit, which ask about a cell and leave no prompt cell."""

from playwright.sync_api import expect

from tests.support.model import call, stall


def saved(tab, name):
    tab.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    return (tab.server.folder / name).read_text()


def test_fix_reaches_another_cell_and_explain_and_edit_leave_nothing_behind(desk, shared_model):
    page, keyboard, model = desk.page, desk.page.keyboard, shared_model
    desk.open_notebook("parts = 0", "share = 12 / parts", "# dsh: private\npin = 1", name="a.ipynb")
    cause_id, failing_id, _ = page.evaluate(
        "jupyterapp.shell.currentWidget.content.widgets.map(cell => cell.model.id)"
    )
    cause, failing = desk.cell(0), desk.cell(1)
    aside = failing.locator(".dsh-aside")
    desk.run(0)
    desk.run(1)

    edit = {"notebook_path": "a.ipynb", "cell_id": cause_id, "new_source": "parts = 4"}
    model.script(call("NotebookEdit", **edit), "There were no parts.")
    failing.get_by_role("button", name="Fix", exact=True).click()
    accept = cause.get_by_role("button", name="Accept", exact=True)
    expect(accept).to_be_visible()
    for text in ("parts = 0", "share = 12 / parts", "ZeroDivisionError"):
        assert text in model.sent()
    accept.click()
    expect(aside).to_contain_text("There were no parts.")
    expect(cause.locator(".cm-content")).to_have_text("parts = 4")

    model.script(call("Python", code="print(parts)"), "It is still zero.")
    aside.get_by_role("textbox").click()
    keyboard.type("And now?\n")
    allow = aside.get_by_role("button", name="Allow once")
    expect(allow).to_be_visible()
    failing.locator(".jp-Cell-outputArea").evaluate("outputs => outputs.style.height = '3000px'")
    page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(0, 'start')")
    page.locator(".dsh-waiting", has_text="Allow Python?").get_by_role("button").click()
    expect(allow).to_be_in_viewport()
    failing.locator(".jp-Cell-outputArea").evaluate("outputs => outputs.style.height = ''")
    allow.click()
    expect(aside).to_contain_text("It is still zero.")
    assert "There were no parts." in model.sent()
    expect(failing.locator(".jp-Cell-outputArea")).to_contain_text("ZeroDivisionError")
    desk.run(0)
    desk.run(1)
    expect(failing.get_by_role("button", name="Fix", exact=True)).to_have_count(0)

    model.script(stall("It divides"))
    failing.locator("[data-command='dsh:explain']").click()
    expect(aside).to_contain_text("It divides")
    assert "There were no parts." not in model.sent()
    aside.get_by_role("button", name="Stop").click()
    expect(aside).to_contain_text("Interrupted.")

    edit |= {"cell_id": failing_id, "new_source": "share = 12 // parts"}
    model.script(call("NotebookEdit", **edit), "It is whole now.")
    failing.locator(".cm-content").click()
    keyboard.press("Control+k")
    expect(aside.get_by_role("textbox")).to_be_focused()
    keyboard.type("Round down\n")
    failing.get_by_role("button", name="Accept", exact=True).click()
    expect(aside).to_contain_text("It is whole now.")
    assert "Round down" in model.sent()

    asked = len(model.requests)
    desk.cell(2).locator(".jp-InputPrompt").click(button="right")
    page.get_by_role("menuitem", name="Explain the Cell").click()
    expect(desk.cell(2)).to_contain_text("it is never sent")
    assert len(model.requests) == asked
    text = saved(desk, "a.ipynb")
    assert "12 // parts" in text
    assert not [trace for trace in ("%%dsh", "whole now", "Round down", "Done") if trace in text]

    # A reload takes the aside away, so its approval must not keep the kernel waiting.
    model.script(call("Bash", command="ls"))
    cause.locator(".jp-InputPrompt").click()
    keyboard.press("e")
    expect(cause.get_by_role("button", name="Allow once")).to_be_visible()
    desk.visit("lab/tree/a.ipynb").wait_for_kernel("a.ipynb")
    failing.get_by_role("textbox").fill("6 * 7")
    expect(desk.run(1)).to_contain_text("42")

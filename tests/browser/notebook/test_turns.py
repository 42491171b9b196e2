from playwright.sync_api import expect

from tests.support.model import call, say, stall

SETUP = "%load_ext jupyter_dsh_market"
HOSTILE = "![x](http://127.0.0.1:{port}/leak.png) <img src=x onerror='window.leaked = 1'> $5 to $9"


def run_all(lab, *cells):
    lab.open_notebook(SETUP, *cells)
    lab.command("notebook:run-all-cells")
    return [lab.cell(index + 1).locator(".jp-Cell-outputArea") for index in range(len(cells))]


def reload_untrusted(lab):
    """Save, stop the kernel, and open the notebook as somebody else would."""
    lab.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    saved = (lab.server.folder / "analysis.ipynb").read_text()
    (lab.server.folder / "received.ipynb").write_text(saved.replace("%load_ext", "%reload_ext"))
    lab.visit("lab/workspaces/other/tree/received.ipynb")
    return saved


def test_approve_deny_and_interrupt_with_cells_queued_behind_then_reload(model, lab):
    leak = HOSTILE.format(port=lab.server.url.split(":")[2].strip("/"))
    model.script(
        say("", call("Python", code="total = 6 * 7\nprint(total)"), reasoning="Multiply."),
        call("Bash", command="rm -r data"),
        f"The total is **42**. {leak}",
        stall("Let me think"),
        "Back again.",
    )
    requested = []
    lab.page.on("request", lambda request: requested.append(request.url))
    turn, queued, stalled, aborted = run_all(
        lab, "%%dsh\nMultiply.", "print('after', total)", "%%dsh\nThink.", "%%dsh\nAgain."
    )

    expect(turn).to_contain_text("Allow Python?")
    expect(queued).to_be_empty()
    turn.get_by_role("button", name="Allow once").click()
    expect(turn).to_contain_text("rm -r data")
    turn.get_by_role("textbox").press_sequentially("Keep my data")
    turn.get_by_role("button", name="Deny").click()
    expect(queued).to_contain_text("after 42")
    assert "Keep my data" in model.results(2)[-1]

    expect(stalled).to_contain_text("Let me think")
    lab.command("notebook:interrupt-kernel")
    expect(stalled).to_contain_text("Interrupted.")
    expect(aborted).to_be_empty()
    expect(lab.run(4)).to_contain_text("Back again.")
    expect(aborted).to_contain_text("tokens in")
    expect(turn).to_contain_text("$5 to $9")
    assert not lab.page.evaluate("window.leaked")

    assert "widget" not in reload_untrusted(lab)
    expect(turn.locator("strong")).to_have_text("42")
    expect(turn.locator("style")).to_have_count(0)  # which shows that the notebook is untrusted
    expect(turn).to_contain_text("denied")
    turn.locator("summary", has_text="Python").click()
    expect(turn.get_by_text("print(total)")).to_be_visible()
    expect(stalled).to_contain_text("Let me think")
    assert not [url for url in requested if "leak.png" in url]


def test_an_interrupt_takes_back_an_approval_and_a_hidden_notebook_calls_its_user(model, lab):
    model.script(call("Python", code="ran = True"), call("Python", code="ran = True"), "Done.")
    turn, queued = run_all(lab, "%%dsh\nGo.", "print('ran' in globals())")
    expect(turn.get_by_role("button", name="Allow once")).to_be_visible()
    lab.command("notebook:interrupt-kernel")
    expect(turn).to_contain_text("Interrupted.")
    expect(turn.get_by_role("button", name="Allow once")).to_have_count(0)
    expect(lab.run(2)).to_contain_text("False")

    lab.page.evaluate(
        """async () => {
            const panel = jupyterapp.shell.currentWidget;
            panel.content.activeCellIndex = 1;
            void jupyterapp.commands.execute('notebook:run-cell');
            await jupyterapp.commands.execute('launcher:create');
        }"""
    )
    expect(lab.page.get_by_text("The agent needs your approval")).to_be_visible()
    lab.command("docmanager:open", path="analysis.ipynb")
    turn.get_by_role("button", name="Allow once").click()
    expect(turn).to_contain_text("Done.")
    expect(queued).to_contain_text("False")
